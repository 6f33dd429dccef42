/* The state of the thread pool, as ThreadPool.ThreadCount and PendingWorkItemCount give it. */
#pragma once

#include "runtimes/coreclr/clr.h"
#include "runtimes/pool_state.h"

enum {
    MAX_POOL_FIELDS = 16,
};

/* Where it was found. A zeroed one has not been sought. */
struct clr_pool {
    uint64_t core_module;
    uint32_t type_token;
    uint64_t instance, work_queue, local_queues; /* the places of these statics */
    struct {
        uint64_t type;
        uint32_t offset;
    } fields[MAX_POOL_FIELDS];
};

enum pool_reading clr_pool_read(struct clr_pool *pool, const struct clr *clr,
                                struct pool_state *state);
