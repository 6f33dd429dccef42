#include "events/waits.h"

struct wait {
    struct observation
        seen; /* its trace is held, and its time is the first that is not yet reported */
    enum value_id value;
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
    seen->values.of[wait->value] = seen->duration * wait->weight;
    event_emit(context, seen);
    seen->time = until;
}

void waits_add_step(struct waits *waits, const struct sample_record *step, struct observation seen,
                    enum value_id value, struct event_context context)
{
    /* A wait whose end was missed has no known length. */
    struct wait *wait = id_map_get_pointer(&waits->by_thread, step->thread_id);
    if (wait && step->key.step == STEP_WAIT_END)
        report(wait, seen.time, context);
    id_map_remove(&waits->by_thread, step->thread_id);
    wait_free(wait, context.model);
    if (step->key.step == STEP_WAIT_END)
        return;
    if (!(wait = id_map_put_new(&waits->by_thread, step->thread_id, sizeof(*wait)))) {
        context.model->dropped++;
        return;
    }
    *wait = (struct wait){seen, value, (int64_t)step->weights.count};
    model_hold(context.model, seen.trace);
}

void waits_flush(void *waits, int64_t until, struct event_context context)
{
    const struct id_map *by_thread = &((struct waits *)waits)->by_thread;
    size_t position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(by_thread, &position));)
        report(wait, until, context);
}

size_t waits_forget(void *waits, struct model *model)
{
    struct id_map *by_thread = &((struct waits *)waits)->by_thread;
    size_t count = by_thread->count, position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(by_thread, &position));)
        wait_free(wait, model);
    id_map_free(by_thread);
    return count;
}
