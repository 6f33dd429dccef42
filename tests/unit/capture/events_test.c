/* Orders of events that real runtimes produce too rarely to test them there. */
#include "tests/unit/fake_sink.h"

enum {
    SMALL = 0,
    INDUCED = 1,
    LARGE = 4,
    GC_THREAD = 99,
};

static struct fake_sink sink;
static struct event_states states;
static const struct event_context context = {&sink.model, &sink.sink};

static void begin(void)
{
    fake_sink_init(&sink);
}

static void end(void)
{
    event_states_forget(&states, ALL_EVENTS, &sink.model);
    fake_sink_close(&sink);
}

/* A sweep after each step frees whatever an event keeps without holding it. */
static void add_step(enum event_kind event, uint64_t time, uint32_t thread, struct sample_key key)
{
    struct sample_record record = {
        .time = time, .thread_id = thread, .weights.count = 1, .key = key};
    struct observation seen = {
        .event = event, .time = (int64_t)time, .trace = trace_of_thread(&sink.model, thread)};
    event_states_add(&states, &record, seen, context);
    model_sweep(&sink.model);
}

static void step(uint64_t time, uint32_t thread, struct sample_key key)
{
    add_step(EVENT_GC, time, thread, key);
}

static void request(uint32_t thread, uint8_t generation, uint16_t reason)
{
    step(0, thread,
         (struct sample_key){.step = STEP_GC_REQUEST, .generation = generation, .detail = reason});
}

static void suspend(uint64_t time, uint32_t thread, uint8_t flags)
{
    step(time, thread, (struct sample_key){.step = STEP_GC_SUSPEND, .flags = flags});
}

static void start(uint8_t generation, uint16_t reason, uint8_t flags)
{
    step(0, GC_THREAD,
         (struct sample_key){
             .step = STEP_GC_START, .generation = generation, .detail = reason, .flags = flags});
}

static void restart(uint64_t time, uint32_t thread)
{
    step(time, thread, (struct sample_key){.step = STEP_GC_RESTART});
}

static void collect(uint8_t generation, uint16_t reason)
{
    suspend(100, GC_THREAD, 0);
    start(generation, reason, 0);
    restart(110, GC_THREAD);
}

static int64_t total(uint32_t thread, enum value_id value)
{
    return fake_sink_total(&sink, thread, value);
}

TEST(of_threads_that_ask_at_once_the_first_is_charged)
{
    begin();
    request(1, 0, SMALL);
    request(2, 0, SMALL);
    collect(1, SMALL);
    request(3, 0, SMALL);
    collect(0, SMALL);
    assert_int_equal(total(1, VALUE_GC_PAUSE), 10);
    assert_int_equal(total(2, VALUE_GCS), 0);
    assert_int_equal(total(3, VALUE_GCS), 1);
    end();
}

TEST(a_request_for_an_older_generation_waits_for_its_own_gc)
{
    begin();
    request(1, 2, INDUCED);
    request(2, 0, SMALL);
    collect(0, SMALL);
    collect(2, INDUCED);
    assert_int_equal(total(1, VALUE_INDUCED_GCS), 1);
    assert_int_equal(total(2, VALUE_GC_TRIGGERS), 1);
    assert_int_equal(total(2, VALUE_INDUCED_GCS), 0);
    end();
}

TEST(an_induced_gc_is_never_charged_to_an_allocation)
{
    begin();
    request(1, 2, LARGE);
    collect(0, INDUCED);
    assert_int_equal(total(1, VALUE_GCS), 0);
    assert_int_equal(total(GC_THREAD, VALUE_INDUCED_GCS), 1);
    end();
}

TEST(a_background_gc_has_two_pauses_and_may_bring_another_gc)
{
    begin();
    request(1, 2, LARGE);
    suspend(100, 1, 0);
    start(2, LARGE, SAMPLE_BACKGROUND);
    start(1, LARGE, 0);
    restart(130, GC_THREAD);
    request(2, 0, SMALL);
    collect(0, SMALL);
    suspend(500, GC_THREAD, SAMPLE_BACKGROUND | SAMPLE_IS_PREPARATION);
    restart(507, GC_THREAD);
    suspend(600, GC_THREAD, SAMPLE_IS_PREPARATION);
    restart(601, GC_THREAD);
    assert_int_equal(total(1, VALUE_GCS), 2);
    assert_int_equal(total(1, VALUE_GC_TRIGGERS), 1);
    assert_int_equal(total(1, VALUE_GC_PAUSE), 37);
    assert_int_equal(total(2, VALUE_GC_PAUSE), 10);
    assert_int_equal(total(GC_THREAD, VALUE_GC_PAUSE), 1);
    end();
}

TEST(waiting_for_another_suspension_to_end_is_no_pause)
{
    begin();
    restart(5, 7); /* of a suspension from before the capture */
    suspend(10, 7, SAMPLE_NOT_FOR_GC);
    request(1, 0, INDUCED);
    suspend(20, 1, 0);
    restart(100, 7);
    start(0, INDUCED, 0);
    restart(103, 1);
    assert_int_equal(total(1, VALUE_GC_PAUSE), 3);
    assert_int_equal(total(7, VALUE_GC_PAUSES), 0);
    end();
}

TEST(a_pause_is_observed_with_its_time)
{
    begin();
    request(1, 2, INDUCED);
    collect(2, INDUCED);
    assert_int_equal(sink.last.time, 100);
    assert_int_equal(sink.last.duration, 10);
    assert_int_equal(sink.last.flags, OBSERVED_SINGLE | OBSERVED_COLLECTION | OBSERVED_INDUCED);
    end();
}

TEST(a_wait_is_reported_part_by_part_until_it_ends)
{
    begin();
    add_step(EVENT_CONTENTION, 10, 1, (struct sample_key){.step = STEP_WAIT_BEGIN});
    for (int64_t until = 100; until <= 300; until += 100) {
        totals_clear(&sink.totals);
        model_sweep(&sink.model);
        event_states_flush(&states, EVENT_CONTENTION, until, context);
        assert_int_equal(total(1, VALUE_DELAY), until == 100 ? 90 : 100);
        assert_int_equal(sink.last.time + sink.last.duration, until);
    }
    add_step(EVENT_CONTENTION, 305, 1, (struct sample_key){.step = STEP_WAIT_END});
    event_states_flush(&states, EVENT_CONTENTION, 400, context);
    assert_int_equal(total(1, VALUE_DELAY), 105);
    end();
}

TEST(each_event_has_all_that_its_kind_needs)
{
    for (enum event_kind event = 0; event < EVENT_COUNT; event++) {
        const struct event_info *info = &event_table[event];
        const struct event_ops *ops = event_ops[event];
        assert_non_null(info->subject);
        if (events_include(LABELLING_EVENTS, event))
            continue;
        assert_true(info->route && info->store_name);
        assert_int_equal(sample_types[info->leading].event, event);
        assert_int_equal(sample_types[info->served].event, event);
        assert_true(event == EVENT_AWAITS || events_include(LEVEL_EVENTS, event) || ops->weigh ||
                    ops->emit || (ops->on_step && ops->state_size && ops->forget));
        if (events_include(PROBED_EVENTS, event))
            assert_true(info->stored_subject && sample_types[info->counted].event == event);
    }
}
