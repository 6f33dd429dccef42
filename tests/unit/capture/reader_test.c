/* The order in which a batch hands on what the kernel has reported. */
#include "kernel/batch.h"
#include "tests/unit/unit.h"

static struct batch batch;
static struct task_events task_events;

static void add_record(uint64_t time, uint32_t epoch, const char *words)
{
    SCOPED_BUFFER(bytes);
    struct sample_record record = {.time = time, .epoch = epoch};
    buffer_add(&bytes, SPAN_OF(record));
    buffer_add_text(&bytes, words);
    batch_add(&batch, buffer_span(&bytes));
}

static void add_task_event(uint64_t time)
{
    assert_true(VECTOR_PUSH(&task_events.pending, (struct task_event){.time = time}));
}

static void on_task_event(void *log, const struct task_event *event)
{
    buffer_printf(log, "t%d ", (int)event->time);
}

static void on_record(void *log, const struct sample_record *record, struct span words)
{
    buffer_printf(log, "r%d%.*s ", (int)record->time, SPAN_ARGS(words));
}

static void assert_delivers(uint64_t settled, const char *expected)
{
    SCOPED_BUFFER(log);
    batch.settled = settled;
    batch_deliver(&batch, &task_events, (struct batch_handler){on_task_event, on_record, &log});
    assert_string_equal(buffer_text(&log), expected);
}

static void end(void)
{
    assert_int_equal(batch.records.size + task_events.pending.count + batch.dropped, 0);
    buffer_free(&batch.records);
    VECTOR_FREE(&task_events.pending);
    batch = (struct batch){0};
}

TEST(a_sample_comes_after_the_mappings_before_it_and_before_those_after_it)
{
    add_task_event(10);
    add_task_event(20);
    add_task_event(40);
    add_record(5, 0, "a");
    add_record(20, 0, "bc");
    add_record(30, 0, "");
    assert_delivers(40, "r5a t10 t20 r20bc r30 t40 ");
    end();
}

TEST(an_exec_waits_for_the_samples_that_may_still_be_on_their_way)
{
    add_task_event(10);
    add_task_event(30);
    assert_delivers(10, "t10 ");
    add_record(25, 0, "");
    assert_delivers(30, "r25 t30 ");
    end();
}

TEST(the_next_slices_records_wait_and_so_do_the_task_events_after_them)
{
    add_record(10, 1, "");
    add_record(20, 2, "x");
    add_task_event(15);
    add_task_event(25);
    batch.holds_back = true;
    batch.held_epoch = 2;
    assert_delivers(25, "r10 t15 ");
    batch.holds_back = false;
    assert_delivers(25, "r20x t25 ");
    end();
}
