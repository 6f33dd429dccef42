/* The cost limit and its estimates, on a clock of the tests' own. */
#include "base/clock.h"
#include "probes/cost_limit.h"
#include "probes/estimate.h"
#include "tests/unit/fake_sink.h"

#define SHARE 0.02
#define TICK MILLISECOND

/* An event whose probes cost a share of the time while they are on. */
struct load {
    double cost;
    struct cost_limit limit;
    int64_t off_since, shortest_gap;
    int gaps;
};

static void tick(struct load *load, int64_t now)
{
    struct cost_limit *limit = &load->limit;
    if (load->off_since && cost_limit_allows_resuming(limit, load->off_since, now)) {
        if (now - load->off_since < load->shortest_gap)
            load->shortest_gap = now - load->off_since;
        load->off_since = 0;
        cost_limit_set_period(limit, true);
    }
    if (load->off_since)
        return;
    cost_limit_pay(limit, (int64_t)(load->cost * TICK));
    if (cost_limit_wants_period(limit) != limit->is_in_period)
        cost_limit_set_period(limit, !limit->is_in_period);
    if (cost_limit_allowance(limit).until_decision <= 0) {
        load->off_since = now;
        load->gaps++;
        cost_limit_begin_gap(limit);
    }
}

/* For 100 seconds, in a process that uses so many cores. */
static void run(struct load loads[2], double cores)
{
    struct cost_limit *limits[] = {&loads[0].limit, &loads[1].limit};
    for (size_t i = 0; i < 2; i++) {
        cost_limit_init(limits[i], SHARE);
        loads[i].shortest_gap = INT64_MAX;
    }
    for (struct usage before = {0}, now; before.time < 100 * SECOND; before = now) {
        now =
            (struct usage){.time = before.time + TICK, .cpu = before.cpu + (int64_t)(cores * TICK)};
        cost_limits_refill(limits, 2, SHARE, before, now);
        tick(&loads[0], now.time);
        tick(&loads[1], now.time);
    }
}

TEST(a_storm_keeps_a_quarter_below_the_limit_and_a_rare_event_stays_exact)
{
    struct load loads[2] = {{.cost = 0.5}, {.cost = 0.002}};
    run(loads, 1);
    assert_in_range(loads[0].limit.spent + loads[1].limit.spent, 1400 * MILLISECOND,
                    1500 * MILLISECOND);
    assert_true(loads[0].gaps > 10);
    assert_int_equal(loads[1].gaps, 0);
}

TEST(an_event_just_under_the_limit_stays_exact)
{
    struct load loads[2] = {{.cost = 0.0199}};
    run(loads, 1);
    assert_int_equal(loads[0].gaps, 0);
}

TEST(two_storms_get_equal_parts_of_what_all_cores_earn)
{
    struct load loads[2] = {{.cost = 0.5}, {.cost = 0.3}};
    run(loads, 4);
    for (size_t i = 0; i < 2; i++)
        assert_in_range(loads[i].limit.spent, 2700 * MILLISECOND, 3000 * MILLISECOND);
}

TEST(an_idle_process_earns_as_a_tenth_of_a_core)
{
    struct load loads[2] = {{.cost = 0.5}};
    run(loads, 0);
    assert_in_range(loads[0].limit.spent, 170 * MILLISECOND, 220 * MILLISECOND);
}

TEST(probes_stay_off_for_half_a_second_however_fast_the_budget_refills)
{
    struct load loads[2] = {{.cost = 4}};
    run(loads, 64);
    assert_in_range(loads[0].shortest_gap, 500 * MILLISECOND, 502 * MILLISECOND);
}

TEST(a_late_period_gets_samples_and_leaves_a_bounded_debt)
{
    struct cost_limit limit;
    cost_limit_init(&limit, SHARE);
    cost_limit_pay(&limit, 60 * SECOND); /* as when dotprof was stopped */
    assert_true(cost_limit_wants_period(&limit));
    cost_limit_set_period(&limit, true);
    assert_int_equal(cost_limit_allowance(&limit).until_decision, 10 * MILLISECOND);
    cost_limits_refill(&(struct cost_limit *){&limit}, 1, SHARE, (struct usage){0},
                       (struct usage){.time = 4 * SECOND, .cpu = 4 * SECOND});
    assert_true(cost_limit_allows_resuming(&limit, 0, 4 * SECOND));
}

static struct progress counted(int64_t time, int64_t work, uint64_t sum, uint64_t numbers)
{
    return (struct progress){time, work, {sum, UINT32_MAX, numbers}};
}

TEST(a_gap_is_filled_by_the_runtimes_counter_or_else_by_the_work_done)
{
    struct fake_sink sink;
    struct estimate estimate;
    fake_sink_init(&sink);
    estimate_init(&estimate, &sink.model, EVENT_GC, 1);
    estimate_begin_period(&estimate, counted(10, 0, 1, 1));
    for (uint32_t thread = 1; thread <= 4; thread++) /* the first is before the period */
        estimate_add(&estimate, &(struct observation){.time = 8 + thread,
                                                      .trace = trace_of_thread(&sink.model, thread),
                                                      .values.of[VALUE_GCS] = 1});
    estimate_end_period(&estimate, counted(20, 10, UINT32_MAX - 49, 1));
    model_sweep(&sink.model);

    int64_t totals[5];
    assert_true(estimate_fill(&estimate, &sink.sink, counted(30, 20, 50, 1)));
    for (uint32_t thread = 1; thread <= 4; thread++)
        totals[thread] = fake_sink_total(&sink, thread, VALUE_GCS);
    assert_int_equal(totals[1], 0);
    assert_int_equal(totals[2] + totals[3] + totals[4], 100);
    assert_true(sink.last.flags == OBSERVED_ESTIMATE && sink.last.time == 20 &&
                sink.last.duration == 10);
    assert_true(estimate_fill(&estimate, &sink.sink, counted(40, 70, 9999, 2)));
    assert_int_equal(fake_sink_total(&sink, 2, VALUE_GCS) - totals[2], 5);

    estimate_clear(&estimate);
    assert_false(estimate_fill(&estimate, &sink.sink, counted(50, 80, 19999, 2)));
    fake_sink_close(&sink);
}
