/*
 * One event of one process: its probes, its session if it needs one, and its balance of CPU time.
 * When the balance runs low, the feed goes on and off in turns, and estimates fill the gaps.
 */
#pragma once

#include "probes/estimate.h"
#include "probes/plan.h"
#include "probes/session.h"
#include "probes/traced_events.h"

/* What all feeds share. Set the first three fields, and then call prober_complete. */
struct prober {
    struct dotprof_bpf *bpf;
    const struct capture_options *options;
    struct notes *notes;
    struct ledger *ledger;
    struct planning planning;
    struct meter_pool meters;
    int64_t spent;          /* by all feeds, ever */
    struct watched watched; /* by the feeds that have settled since it was last noted */
};

enum probe_group_state {
    GROUP_OPENING,
    GROUP_ON,
    GROUP_MEASURING, /* on, and keeping samples to estimate from */
    GROUP_OFF,
    GROUP_FAILED,
};

struct probe_group {
    struct prober *prober;
    struct process *process;
    enum event_kind event;
    enum probe_group_state state;
    struct probes probes;
    struct session session;
    enum ipc_gate gate;
    struct runtime_counter counter;
    uint32_t hit_cost;

    int64_t balance; /* nanoseconds */
    int64_t spent;   /* ever */
    int64_t charged; /* of what its present budget has spent */
    int64_t spent_before_turn;
    bool has_gap; /* it was off, and is not yet on again */
    struct estimate estimate;
    struct progress marked; /* in the gap: up to here estimates are due */

    const char *problem;   /* the plan's */
    struct buffer failure; /* why it failed, with the remedy */
    bool has_told_problem;
    int64_t created_at, opened_at;
    uint64_t count_at_opening;
};

/* What a process has cost and used by now. */
struct usage {
    int64_t time, cpu, spent;
};

void prober_complete(struct prober *prober, struct modules *modules, struct ledger *ledger);

void probe_group_init(struct probe_group *group, struct prober *prober, struct process *process,
                      enum event_kind event);
void probe_group_free(struct probe_group *group);
/* Takes on what is new in a plan. */
void probe_group_follow(struct probe_group *group, struct event_plan *plan);
/* Whether it is about to be on, but needs its runtime to have started or to answer. */
bool probe_group_is_pending(const struct probe_group *group);

/* Whether to charge and pay it now. One that is far from its limit can wait a little. */
bool probe_group_is_due(const struct probe_group *group, int64_t unpaid_for);
/* How much more its balance can hold. */
int64_t probe_group_room(const struct probe_group *group);
void probe_group_charge(struct probe_group *group);
/* Switches it as its balance says. No session is opened before the runtime has started. */
void probe_group_advance(struct probe_group *group, struct usage usage, bool has_started);
/* In a gap, reads how far the process has come: it may be gone by the time that matters. */
void probe_group_mark(struct probe_group *group, struct usage usage);
/* Adds the estimates that are due, and notes what is missing of a capture that began at `since`. */
void probe_group_settle(struct probe_group *group, int64_t since);
