/* A sink that adds up what it gets, for traces that stand for threads. */
#pragma once

#include "events/event.h"
#include "model/totals.h"
#include "tests/unit/unit.h"

struct fake_sink {
    struct sink sink;
    struct model model;
    struct totals totals;
    struct observation last;
};

static inline void fake_sink_add(struct sink *base, const struct model *model,
                                 const struct observation *observation)
{
    (void)model;
    struct fake_sink *sink = (struct fake_sink *)base;
    sink->last = *observation;
    assert_true(totals_add(&sink->totals, observation, &(size_t){0}));
}

static inline void fake_sink_init(struct fake_sink *sink)
{
    *sink = (struct fake_sink){.sink = {fake_sink_add}};
    totals_init(&sink->totals, &sink->model, ALL_EVENTS);
}

/* Checks that nothing else holds a trace. */
static inline void fake_sink_close(struct fake_sink *sink)
{
    totals_clear(&sink->totals);
    model_sweep(&sink->model);
    assert_int_equal(pool_count(&sink->model.stacks) + pool_count(&sink->model.labels), 0);
    model_free(&sink->model);
}

/* Its stack is one frame, which has the thread's number for an address. */
static inline struct trace trace_of_thread(struct model *model, uint32_t thread)
{
    frame_id frame = model_add_frame(
        model, (struct frame){.address = thread, .name = model_add_text(model, span_from("Run"))});
    return (struct trace){model_add_stack(model, &frame, 1),
                          model_add_labels(model, &(struct sample_labels){0})};
}

static inline int64_t fake_sink_total(const struct fake_sink *sink, uint32_t thread,
                                      enum value_id value)
{
    int64_t sum = 0;
    for (size_t row = 0, count; row < sink->totals.rows.count; row++) {
        const frame_id *frames =
            model_stack(&sink->model, sink->totals.rows.items[row].trace.stack, &count);
        if (model_frame(&sink->model, frames[0]).address == thread)
            sum += totals_values(&sink->totals, row).of[value];
    }
    return sum;
}
