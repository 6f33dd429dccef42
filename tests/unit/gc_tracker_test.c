/* Orders of events that real runtimes produce too rarely to test them there. */
#include "events/gc.h"
#include "probes/estimate.h"
#include "tests/unit/unit.h"

enum {
    SMALL = 0,
    INDUCED = 1,
    LARGE = 4,
    GC_THREAD = 99,
};

static struct profile profile;
static struct ledger ledger;
static struct gc_tracker tracker;

static void begin(void)
{
    ledger_open(&ledger, &profile, &(struct capture_options){.events = 1 << EVENT_GC});
}

static void end(void)
{
    gc_tracker_clear(&tracker);
    profile_free(&profile);
    profile = (struct profile){0};
}

/* A thread's stack is one location, which has its number. */
static struct stack stack_of(uint32_t thread)
{
    return (struct stack){.location_count = 1, .locations = {thread}};
}

static void step(uint64_t time, uint32_t thread, struct sample_key key)
{
    struct stack stack = stack_of(thread);
    gc_tracker_add(&tracker, &(struct sample_record){.time = time, .thread_id = thread, .key = key},
                   &stack, &(struct gc_sink){.books.capture = &ledger});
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

static int64_t total(uint32_t thread, enum column column)
{
    int64_t sum = 0;
    for (uint32_t id = 1; id <= intern_count(&profile.samples); id++)
        if (profile_sample(&profile, id).locations[0] == thread)
            sum += ledger_values(&ledger, id).of[column];
    return sum;
}

TEST(of_threads_that_ask_at_once_the_first_is_charged)
{
    begin();
    request(1, 0, SMALL);
    request(2, 0, SMALL);
    collect(1, SMALL);
    request(3, 0, SMALL);
    collect(0, SMALL);
    assert_int_equal(total(1, COLUMN_GC_PAUSE), 10);
    assert_int_equal(total(2, COLUMN_GCS), 0);
    assert_int_equal(total(3, COLUMN_GCS), 1);
    end();
}

TEST(a_request_for_an_older_generation_waits_for_its_own_gc)
{
    begin();
    request(1, 2, INDUCED);
    request(2, 0, SMALL);
    collect(0, SMALL);
    collect(2, INDUCED);
    assert_int_equal(total(1, COLUMN_INDUCED_GCS), 1);
    assert_int_equal(total(2, COLUMN_GC_TRIGGERS), 1);
    assert_int_equal(total(2, COLUMN_INDUCED_GCS), 0);
    end();
}

TEST(an_induced_gc_is_never_charged_to_an_allocation)
{
    begin();
    request(1, 2, LARGE);
    collect(0, INDUCED);
    assert_int_equal(total(1, COLUMN_GCS), 0);
    assert_int_equal(total(GC_THREAD, COLUMN_INDUCED_GCS), 1);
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
    assert_int_equal(total(1, COLUMN_GCS), 2);
    assert_int_equal(total(1, COLUMN_GC_TRIGGERS), 1);
    assert_int_equal(total(1, COLUMN_GC_PAUSE), 37);
    assert_int_equal(total(2, COLUMN_GC_PAUSE), 10);
    assert_int_equal(total(GC_THREAD, COLUMN_GC_PAUSE), 1);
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
    assert_int_equal(total(1, COLUMN_GC_PAUSE), 3);
    assert_int_equal(total(7, COLUMN_GC_PAUSES), 0);
    end();
}

static struct progress counted(int64_t time, int64_t work, uint64_t sum, uint64_t numbers)
{
    return (struct progress){time, work, {sum, UINT32_MAX, numbers}};
}

TEST(a_gap_is_filled_by_the_tally_or_else_by_the_work_done)
{
    struct estimate estimate = {0};
    begin();
    estimate_begin_turn(&estimate, &ledger, counted(10, 0, 1, 1));
    for (uint32_t thread = 1; thread <= 4; thread++) { /* the first is before the turn */
        struct stack stack = stack_of(thread);
        books_add(estimate_books(&estimate, &ledger, 8 + thread), &stack,
                  &(struct values){.of[COLUMN_GCS] = 1});
    }
    estimate_end_turn(&estimate, counted(20, 10, UINT32_MAX - 49, 1));

    assert_true(estimate_fill(&estimate, &ledger, COLUMN_GCS, counted(30, 20, 50, 1)));
    assert_int_equal(total(1, COLUMN_GCS), 1);
    assert_int_equal(total(2, COLUMN_GCS) + total(3, COLUMN_GCS) + total(4, COLUMN_GCS), 3 + 100);
    int64_t before = total(2, COLUMN_GCS);
    assert_true(estimate_fill(&estimate, &ledger, COLUMN_GCS, counted(40, 70, 9999, 2)));
    assert_int_equal(total(2, COLUMN_GCS) - before, 5);

    estimate_forget_samples(&estimate);
    assert_false(estimate_fill(&estimate, &ledger, COLUMN_GCS, counted(50, 80, 19999, 2)));
    estimate_clear(&estimate);
    end();
}
