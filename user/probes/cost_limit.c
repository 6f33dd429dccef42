#include "probes/cost_limit.h"

#include "base/clock.h"

#define SHORTEST_GAP (500 * MILLISECOND)

enum {
    IDLE_SHARE = 10, /* an idle process earns as if it used a tenth of a core */
};

static int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* An on-period may spend what one busy core earns in two seconds. */
void cost_limit_init(struct cost_limit *limit, double share)
{
    int64_t period_cost = (int64_t)(share * 2 * SECOND);
    *limit = (struct cost_limit){.period_cost = period_cost, .budget_ns = 2 * period_cost};
}

void cost_limit_pay(struct cost_limit *limit, int64_t cost)
{
    limit->spent += cost;
    limit->reserve_ns -= cost;
    /* A debt from a time when dotprof could not act must not keep the probes off for long. */
    limit->budget_ns = larger(limit->budget_ns - cost, -limit->period_cost);
}

static int64_t room_in(const struct cost_limit *limit)
{
    return 2 * limit->period_cost - limit->budget_ns;
}

/*
 * A storm spends all that it gets. So a gap keeps a third back, for the first budget and for hits
 * that cost more than is counted. An event that needs no gap can use the whole share.
 */
static void credit(struct cost_limit *limit, int64_t earned)
{
    limit->budget_ns += limit->is_in_gap ? earned - earned / 3 : earned;
    limit->reserve_ns += earned;
}

/* In equal parts. What a quiet event has no room for goes to the others, so rare events stay exact.
 */
void cost_limits_refill(struct cost_limit *const *limits, size_t count, double share,
                        struct usage before, struct usage now)
{
    int64_t used = larger(now.cpu - before.cpu, (now.time - before.time) / IDLE_SHARE);
    int64_t earned = (int64_t)(share * (double)used);
    for (size_t round = 0; round < count; round++) {
        int64_t takers = 0;
        for (size_t i = 0; i < count; i++)
            takers += room_in(limits[i]) > 0;
        int64_t part = takers ? earned / takers : 0;
        for (size_t i = 0; i < count; i++) {
            int64_t taken = part < room_in(limits[i]) ? part : room_in(limits[i]);
            credit(limits[i], taken);
            earned -= taken;
        }
    }
}

bool cost_limit_wants_period(const struct cost_limit *limit)
{
    return limit->is_in_period ? limit->budget_ns < limit->period_cost + limit->period_cost / 2
                               : limit->budget_ns <= limit->period_cost;
}

void cost_limit_set_period(struct cost_limit *limit, bool is_in_period)
{
    limit->is_in_period = is_in_period;
    limit->is_in_gap = false;
    limit->spent_before_period = limit->spent;
}

struct allowance cost_limit_allowance(const struct cost_limit *limit)
{
    int64_t period = limit->period_cost;
    if (!limit->is_in_period)
        return (struct allowance){limit->budget_ns - period, limit->budget_ns + period / 2};
    /* However late a period begins, it needs enough samples to estimate from. */
    int64_t left =
        larger(limit->budget_ns, period / 4 - (limit->spent - limit->spent_before_period));
    return (struct allowance){left, left + period / 2};
}

void cost_limit_begin_gap(struct cost_limit *limit)
{
    limit->is_in_gap = true;
    limit->reserve_ns = 2 * limit->period_cost;
}

bool cost_limit_is_overdrawn(const struct cost_limit *limit)
{
    return limit->reserve_ns < 0;
}

bool cost_limit_allows_resuming(const struct cost_limit *limit, int64_t off_since, int64_t now)
{
    return limit->budget_ns >= limit->period_cost && now - off_since > SHORTEST_GAP;
}
