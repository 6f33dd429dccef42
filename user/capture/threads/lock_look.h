/* Finds which threads wait for a lock at this moment, and who holds it. */
#pragma once

#include "capture/target_setup.h"
#include "kernel/thread_list.h"

struct lock_edge {
    const struct thread_record *waiter;
    const struct thread_record *holder; /* or NULL */
    struct lock_wait wait;
};

/* A zeroed one is empty. */
struct lock_edges {
    VECTOR(struct lock_edge) all;
};

/* Each holds only if its waiter has not moved since the list was made. */
void lock_edges_find(struct lock_edges *edges, struct target_setup *setup,
                     const struct thread_list *threads);
