/* Follows one process's thread pool, and tells when it is starved. */
#pragma once

#include "capture/target.h"
#include "model/vitals.h"
#include "process/procfs.h"

/* A zeroed one has not looked yet. */
struct pool_watch {
    struct vitals figures;
    bool was_unused;       /* at the last poll */
    int64_t stalled_since; /* the first of the polls in a row that found it so; or 0 */
    int64_t counted_until;
    struct runnable_threads runnable;
};

/* Returns whether the pool is at work. */
bool pool_watch_poll(struct pool_watch *watch, struct target *target);
/* The figures since the last call. */
struct vitals pool_watch_take(struct pool_watch *watch);
void pool_watch_close(struct pool_watch *watch);
