/*
 * --max-overhead, for one event of one process. The event has a budget of CPU time, which refills
 * as the process runs. When half is left, an on-period begins, whose samples are kept for
 * estimates. When it is empty, the probes go off until it has refilled. Times are in nanoseconds.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cost_limit {
    int64_t period_cost; /* what an on-period may spend; a full budget holds two */
    int64_t budget_ns;
    int64_t reserve_ns; /* for probes that stay on in a gap */
    int64_t spent;      /* ever */
    int64_t spent_before_period;
    bool is_in_period, is_in_gap;
};

/* What a process has used by now, and what its probes have cost it. */
struct usage {
    int64_t time, cpu, spent;
};

/* How much more the probes may spend. */
struct allowance {
    int64_t until_decision; /* 0 or less if they must go off now */
    int64_t until_thinning; /* by BPF, if dotprof is late to switch them off */
};

/* `share` is of the process's CPU time. */
void cost_limit_init(struct cost_limit *limit, double share);
void cost_limit_pay(struct cost_limit *limit, int64_t cost);
/* Gives the events of one process what it has earned between two readings. */
void cost_limits_refill(struct cost_limit *const *limits, size_t count, double share,
                        struct usage before, struct usage now);

/* Whether an on-period should be under way now, for probes that are on. */
bool cost_limit_wants_period(const struct cost_limit *limit);
void cost_limit_set_period(struct cost_limit *limit, bool is_in_period);
struct allowance cost_limit_allowance(const struct cost_limit *limit);
/* A gap lasts until the next period begins. */
void cost_limit_begin_gap(struct cost_limit *limit);
/* For probes that stay on in a gap: whether they have since cost much more than was earned. */
bool cost_limit_is_overdrawn(const struct cost_limit *limit);
/* For probes that went off at `off_since`. */
bool cost_limit_allows_resuming(const struct cost_limit *limit, int64_t off_since, int64_t now);
