/* Waits for a lock. Each counts when it begins, and its time counts as it passes. */
#include "events/waits.h"

static void on_step(void *waits, const struct sample_record *step, struct observation seen,
                    struct event_context context)
{
    if (step->key.step == STEP_WAIT_BEGIN) {
        struct observation begun = seen;
        begun.values.of[VALUE_CONTENTIONS] = (int64_t)step->weights.count;
        event_emit(context, &begun);
    }
    waits_add_step(waits, step, seen, VALUE_DELAY, context);
}

const struct event_ops contention_event = {.state_size = sizeof(struct waits),
                                           .on_step = on_step,
                                           .flush = waits_flush,
                                           .forget = waits_forget};
