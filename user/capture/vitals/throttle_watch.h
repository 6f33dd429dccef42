/* Counts how much the CPU limits hold back one process's cgroups. */
#pragma once

#include "model/vitals.h"
#include "process/cpu_limit.h"

/* A zeroed one has not looked yet. */
struct throttle_watch {
    struct limited_cgroups limits;
    int64_t sought_at, read_at;
    struct throttle_count {
        struct cpu_limit last;
        struct vitals figures;
    } counts[MAX_LIMITED_CGROUPS];
};

/* `process` is NULL once it has gone. Unless `is_urgent`, it reads only now and then. */
void throttle_watch_poll(struct throttle_watch *watch, struct process *process, bool is_urgent);
/* Adds the figures since the last call, of the limit that held it back the longest. */
void throttle_watch_take(struct throttle_watch *watch, struct vitals *figures);
/* Keeps the figures. */
void throttle_watch_close(struct throttle_watch *watch);
