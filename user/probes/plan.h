/* How each event can be had from one process. Every kind of runtime has a planner. */
#pragma once

#include "formats/diagnostics/ipc.h"
#include "kernel/uprobes.h"
#include "probes/runtime_counter.h"

struct event_plan {
    VECTOR(struct probe_site) sites; /* none if the event cannot be had */
    enum ipc_gate gate;              /* the session without which they do not fire */
    struct runtime_counter counter;  /* of GCs, bytes or exceptions; may be empty */
    uint32_t runtime_cost;           /* nanoseconds that the runtime spends to fire one */
    /* Why it cannot be had, or else what it lacks; with the remedy. A literal, or NULL. */
    const char *problem;
};

struct plan {
    struct event_plan events[EVENT_COUNT];
    bool is_out_of_memory;
};

/* A zeroed one with the first two fields set is ready. */
struct planning {
    const struct capture_options *options;
    struct modules *modules;
    struct id_map findings; /* by module: what a planner found in it, to be freed with free */
};

/* Plans all events, chosen or not. It is called again when the process has mapped more files. */
typedef void planner(struct planning *planning, struct process *process, struct plan *plan);

/* A site without an address is left out. */
void plan_add_site(struct plan *plan, enum event_kind event, struct probe_site site);
void plan_add_counter(struct plan *plan, enum event_kind event, struct counter_place place);
/* Nanoseconds that an average hit costs the process outside BPF. */
uint32_t plan_hit_cost(const struct event_plan *plan);
void plan_free(struct plan *plan);

/* What `find` has put into `size` zeroed bytes, once for each module; NULL when out of memory. */
const void *planning_find(struct planning *planning, const struct module *module, size_t size,
                          void (*find)(const struct module *module, void *found));
void planning_free(struct planning *planning);
