/* What the probes of all processes share. */
#pragma once

#include "model/observation.h"
#include "probes/plan.h"
#include "probes/traced_events.h"

struct probe_options {
    unsigned events;
    bool is_passive, prefers_sampled; /* as in struct planning */
    double overhead_limit;            /* a share of each process's CPU time; 1 for none */
};

struct probe_manager {
    unsigned events;
    double overhead_limit;
    struct planning planning;
    struct probe_pool pool;
    struct model *model;
    struct sink *sink;
    struct notes *notes;
    size_t set_count;            /* one for each process that is probed */
    int64_t spent;               /* by all probes, ever */
    struct traced_events traced; /* by the groups that have settled since it was last noted */
};

static inline void probe_manager_init(struct probe_manager *manager, struct probe_options options,
                                      struct programs *programs, struct modules *modules,
                                      struct model *model, struct sink *sink)
{
    *manager =
        (struct probe_manager){.events = options.events,
                               .overhead_limit = options.overhead_limit,
                               .planning = {modules, options.is_passive, options.prefers_sampled},
                               .model = model,
                               .sink = sink,
                               .notes = modules->notes};
    probe_pool_init(&manager->pool, programs, modules->workers);
}
