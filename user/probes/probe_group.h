/*
 * One event of one process: its probes, its session if it needs one, and its cost limit. When the
 * event costs too much, the group goes off and on again, and estimates fill the gaps.
 */
#pragma once

#include "probes/cost_limit.h"
#include "probes/estimate.h"
#include "probes/probe_manager.h"
#include "probes/session.h"

enum group_state {
    GROUP_OPENING,
    GROUP_ON,
    GROUP_OFF,
    GROUP_FAILED,
};

struct probe_group {
    struct sink sink; /* for the event's observations: it keeps those that estimates need, and
                         passes all on */
    struct probe_manager *manager;
    struct process *process;
    enum event_kind event;
    enum group_state state;
    struct probes probes;
    struct session session;
    enum ipc_gate gate;
    bool lacks_session;          /* and goes on without; `failure` says why */
    const char *without_session; /* the plan's */
    struct runtime_counter counter;
    uint32_t hit_cost;

    struct cost_limit limit;
    int64_t charged; /* of what its present meter shows */
    bool has_gap;    /* it was off, and is not yet on again */
    struct estimate estimate;
    struct progress marked; /* in the gap: up to here estimates are due */

    const char *problem;   /* the plan's */
    struct buffer failure; /* why it failed, with the remedy */
    bool has_told_problem, was_attached;
    const char *lack; /* what an attach lacked, with the remedy, until that is noted; or NULL */
    int64_t retry_at; /* of that attach; or 0 */
    int64_t advanced_at;
    int64_t
        interrupted_at; /* its session ended unasked soon after this, and it is not yet on again */
    bool has_lost_session; /* and that cost events, until it is noted */
    int64_t created_at, opened_at;
    uint64_t count_at_opening;
};

void probe_group_init(struct probe_group *group, struct probe_manager *manager,
                      struct process *process, enum event_kind event);
void probe_group_free(struct probe_group *group);
/* Takes on what is new in a plan. */
void probe_group_follow(struct probe_group *group, struct event_plan *plan);
/* Whether it is about to be on, but needs its probes, or its runtime to have started or to answer.
 */
bool probe_group_is_pending(const struct probe_group *group);
/* Whether it has a session, a gap, an on-period or an attach, which all need probe_group_advance to
 * be called often. */
bool probe_group_is_active(const struct probe_group *group);

/* Whether to charge it now. One that is far from its limit can wait a little. */
bool probe_group_is_due(const struct probe_group *group, int64_t unpaid_for);
/* Takes what its meter shows out of its budget. */
void probe_group_charge(struct probe_group *group);
/* Switches it as its budget says. No session is opened before the runtime has started. */
void probe_group_advance(struct probe_group *group, struct usage usage, bool has_started);
/*
 * While the probes are off, saves the process's CPU time and the runtime's counter, from which the
 * missed events are estimated. Call it often: neither can be read after the process exits.
 */
void probe_group_mark(struct probe_group *group, struct usage usage);
/* Adds the estimates that are due, and notes what is missing of a capture that began at `since`. */
void probe_group_settle(struct probe_group *group, int64_t since);
