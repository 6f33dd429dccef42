/* How each event can be had from one process. Every kind of runtime has a planner. */
#pragma once

#include "formats/diagnostics/ipc.h"
#include "kernel/uprobes.h"
#include "probes/runtime_counter.h"

struct event_plan {
    VECTOR(struct probe_site) sites; /* none if the event cannot be had */
    enum ipc_gate gate;              /* the session without which they do not fire */
    const char *without_session;     /* if some do fire: what it then lacks, as a literal */
    struct runtime_counter counter;  /* of GCs, bytes or exceptions; may be empty */
    uint32_t runtime_cost;           /* nanoseconds that the runtime spends to fire one */
    /* Why it cannot be had, or else what it lacks; with the remedy. A literal, or NULL. */
    const char *problem;
};

struct plan {
    struct event_plan events[EVENT_COUNT];
    /* Whether it is safe to open a session. Set if an event has a gate. */
    bool (*has_started)(const struct process *process);
    bool is_out_of_memory;
};

struct planning {
    struct modules *modules;
    bool is_passive;      /* no process is contacted */
    bool prefers_sampled; /* AllocationSampled to AllocationTick */
};

/* Plans all events, chosen or not. It is called again when the process has mapped more files. */
typedef void planner(const struct planning *planning, struct process *process, struct plan *plan);

/*
 * For a function's first instruction; the probe may go a little further, where it is cheaper. Its
 * kind tells its event. A site without an address is left out.
 */
void plan_add_site(struct plan *plan, struct probe_site site);
void plan_add_counter(struct plan *plan, enum event_kind event, struct counter_place place);
/* Nanoseconds that an average hit costs the process outside BPF. */
uint32_t plan_hit_cost(const struct event_plan *plan);
void plan_free(struct plan *plan);
