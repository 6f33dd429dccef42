/* Polls the CPU limits, thread pools and memory of the processes in scope, whatever the events are.
 */
#pragma once

#include "capture/target_setup.h"
#include "profile/profile.h"

/* A zeroed one is empty. */
struct vitals_watch {
    struct target_setup *setup;
    int64_t interval, due_at, memory_paid_off_at;
    bool has_work; /* a pool had, at the last poll */
    VECTOR(struct watched_process *) processes;
};

/* Takes the first figures, from which the counts start. `poll_interval` is the capture's. */
void vitals_watch_start(struct vitals_watch *watch, struct target_setup *setup,
                        int64_t poll_interval);
void vitals_watch_free(struct vitals_watch *watch);
/* If that is due. Returns when it is due next. */
int64_t vitals_watch_poll(struct vitals_watch *watch);
/* Adds the figures since the last call. */
void vitals_watch_take(struct vitals_watch *watch, struct profile *into);
