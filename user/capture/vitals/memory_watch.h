/* Follows one .NET process's memory, what it is used for, and its cgroup's limit. */
#pragma once

#include "capture/target.h"

/* A zeroed one has not looked yet. */
struct memory_watch {
    struct vitals figures;
    struct limited_cgroups limits;
    int64_t sought_at, read_at;
    int64_t divided_size;   /* what was resident when the parts were last measured; or 0 */
    struct memory_map heap; /* as it was last seen */
};

/* `paid_off_at` is of the time that the parts of all processes have taken. */
void memory_watch_poll(struct memory_watch *watch, struct target *target, bool is_urgent,
                       int64_t *paid_off_at);
/* Adds the figures since the last call. */
void memory_watch_take(struct memory_watch *watch, struct vitals *figures);
/* Keeps the figures. */
void memory_watch_close(struct memory_watch *watch);
