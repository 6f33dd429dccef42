/* Finds the records that the runtime keeps, for debuggers, of threads that wait for a lock. */
#pragma once

#include "base/id_map.h"
#include "runtimes/coreclr/clr.h"
#include "runtimes/lock_wait.h"

/* For Monitor and System.Threading.Lock, as in struct runtime. */
bool clr_read_lock_waits(const struct clr *clr, struct lock_wait *waits, size_t count,
                         int64_t deadline);

/* A zeroed one is empty. */
struct locked_types {
    struct id_map by_lock;
    int64_t paid_off_at;
};

/* For the object of a contention event, and its type: the type that was locked; or 0. */
uint64_t clr_locked_type(struct locked_types *known, const struct clr *clr, uint64_t object,
                         uint64_t lock_id, uint64_t type);
