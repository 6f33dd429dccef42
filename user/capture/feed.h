/*
 * One event of one process: its probes, its session if it needs one, and its balance of CPU time.
 * When the balance runs low, the feed goes on and off in turns, and estimates fill the gaps.
 */
#pragma once

#include "capture/estimate.h"
#include "capture/plan.h"
#include "capture/session.h"
#include "capture/watched.h"

/* What all feeds share. Set the first three fields, and then call prober_complete. */
struct prober {
    struct dotprof_bpf *bpf;
    const struct capture_options *options;
    struct notes *notes;
    struct ledger *ledger;
    struct planning planning;
    struct budget_pool budgets;
    int64_t spent;          /* by all feeds, ever */
    struct watched watched; /* by the feeds that have settled since it was last noted */
};

enum feed_state {
    FEED_OPENING,
    FEED_ON,
    FEED_LAST_TURN, /* on, and keeping samples to estimate from */
    FEED_OFF,
    FEED_FAILED,
};

struct feed {
    struct prober *prober;
    struct process *process;
    enum event event;
    enum feed_state state;
    struct probes probes;
    struct session session;
    enum ipc_gate gate;
    struct tally tally;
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
    uint64_t tally_at_opening;
};

/* What a process has cost and used by now. */
struct usage {
    int64_t time, cpu, spent;
};

void prober_complete(struct prober *prober, struct modules *modules, struct ledger *ledger);

void feed_init(struct feed *feed, struct prober *prober, struct process *process, enum event event);
void feed_free(struct feed *feed);
/* Takes on what is new in a plan. */
void feed_follow(struct feed *feed, struct event_plan *plan);
/* Whether it is about to be on, but needs its runtime to have started or to answer. */
bool feed_is_pending(const struct feed *feed);

/* Whether to charge and pay it now. One that is far from its limit can wait a little. */
bool feed_is_due(const struct feed *feed, int64_t unpaid_for);
/* How much more its balance can hold. */
int64_t feed_room(const struct feed *feed);
void feed_charge(struct feed *feed);
/* Switches it as its balance says. No session is opened before the runtime has started. */
void feed_advance(struct feed *feed, struct usage usage, bool has_started);
/* In a gap, reads how far the process has come: it may be gone by the time that matters. */
void feed_mark(struct feed *feed, struct usage usage);
/* Adds the estimates that are due, and notes what is missing of a capture that began at `since`. */
void feed_settle(struct feed *feed, int64_t since);
