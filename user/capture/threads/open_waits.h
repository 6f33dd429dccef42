/*
 * The times off the CPU that have not ended. BPF walks a stack only at the end of its wait, so
 * these are read from outside: early, while their processes can still name them, and not all at
 * once.
 */
#pragma once

#include "capture/target_setup.h"

/* A zeroed one does nothing. */
struct open_waits {
    struct target_setup *setup;
    struct id_map by_id;
    int64_t due_at;
};

/* Has BPF follow the threads that are waiting already. */
void open_waits_start(struct open_waits *waits, struct target_setup *setup);
void open_waits_free(struct open_waits *waits);
/* Reads some of the stacks, if that is due. Returns when it is due next, or INT64_MAX. */
int64_t open_waits_look(struct open_waits *waits);
/* Gives the sinks their time until now. */
void open_waits_report(struct open_waits *waits);
