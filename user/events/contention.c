/* Waits for a lock. Each counts when it begins, and its time counts as it passes. */
#include "events/event.h"

struct waits {
    struct id_map by_thread;
};

struct wait {
    struct observation seen; /* its trace is held, and its time is the first not yet reported */
    int64_t weight;
};

static void wait_free(struct wait *wait, struct model *model)
{
    if (wait)
        model_release(model, wait->seen.trace);
    free(wait);
}

static void report(struct wait *wait, int64_t until, struct event_context context)
{
    struct observation *seen = &wait->seen;
    if (until <= seen->time)
        return;
    seen->duration = until - seen->time;
    seen->values.of[VALUE_DELAY] = seen->duration * wait->weight;
    event_emit(context, seen);
    seen->time = until;
}

static void on_step(void *state, const struct sample_record *step, struct observation seen,
                    struct event_context context)
{
    struct waits *waits = state;
    /* A wait whose end was missed has no known length. */
    struct wait *wait = id_map_get_pointer(&waits->by_thread, step->thread_id);
    if (wait && step->key.step == STEP_WAIT_END)
        report(wait, seen.time, context);
    id_map_remove(&waits->by_thread, step->thread_id);
    wait_free(wait, context.model);
    if (step->key.step == STEP_WAIT_END)
        return;
    struct observation begun = seen;
    begun.values.of[VALUE_CONTENTIONS] = (int64_t)step->weights.count;
    event_emit(context, &begun);
    if (!(wait = id_map_put_new(&waits->by_thread, step->thread_id, sizeof(*wait)))) {
        context.model->dropped++;
        return;
    }
    *wait = (struct wait){seen, (int64_t)step->weights.count};
    model_hold(context.model, seen.trace);
}

static void flush(void *waits, int64_t until, struct event_context context)
{
    const struct id_map *by_thread = &((struct waits *)waits)->by_thread;
    size_t position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(by_thread, &position));)
        report(wait, until, context);
}

static size_t forget(void *waits, struct model *model)
{
    struct id_map *by_thread = &((struct waits *)waits)->by_thread;
    size_t count = by_thread->count, position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(by_thread, &position));)
        wait_free(wait, model);
    id_map_free(by_thread);
    return count;
}

const struct event_ops contention_event = {
    .state_size = sizeof(struct waits), .on_step = on_step, .flush = flush, .forget = forget};
