/* Waits for a lock. Each counts when it begins, and its time counts as it passes. */
#include "events/contention.h"

#include "events/lock_blame.h"

struct waits {
    struct id_map by_thread;
    struct lock_blame blame;
};

struct wait {
    struct observation seen; /* its trace is held, and its time is the first not yet reported */
    int64_t weight, began, slept_since;
    uint64_t lock; /* or 0 */
    int64_t deadlock;
};

bool contention_follows(const void *state, uint32_t thread_id)
{
    return state && id_map_get(&((const struct waits *)state)->by_thread, thread_id);
}

void contention_set_deadlock(void *state, uint32_t thread_id, int64_t cycle)
{
    struct wait *wait = id_map_get_pointer(&((struct waits *)state)->by_thread, thread_id);
    wait->deadlock = cycle;
}

struct trace contention_with_deadlock(struct model *model, struct trace trace, int64_t cycle)
{
    if (!cycle || !trace.labels)
        return trace;
    struct sample_labels labels;
    model_labels(model, trace.labels, &labels);
    model_label_number(model, &labels, "deadlock", cycle);
    return (struct trace){trace.stack, model_add_labels(model, &labels)};
}

static void wait_free(struct wait *wait, struct model *model)
{
    model_release(model, wait->seen.trace);
    free(wait);
}

static void report(struct wait *wait, int64_t until, struct event_context context)
{
    struct observation *seen = &wait->seen;
    if (until <= seen->time)
        return;
    seen->duration = until - seen->time;
    seen->longest = until - wait->began;
    seen->values.of[VALUE_DELAY] = seen->duration * wait->weight;
    struct observation part = *seen;
    part.trace = contention_with_deadlock(context.model, seen->trace, wait->deadlock);
    event_emit(context, &part);
    seen->time = until;
}

static void begin(struct waits *waits, const struct sample_record *step, struct observation seen,
                  struct event_context context)
{
    struct observation begun = seen;
    begun.values.of[VALUE_CONTENTIONS] = (int64_t)step->weights.count;
    event_emit(context, &begun);
    struct wait *wait = id_map_put_new(&waits->by_thread, step->thread_id, sizeof(*wait));
    if (!wait) {
        context.model->dropped++;
        return;
    }
    *wait =
        (struct wait){seen, (int64_t)step->weights.count, seen.time, seen.time, step->key.lock, 0};
    model_hold(context.model, seen.trace);
    lock_blame_count(&waits->blame, context.model, wait->lock, &seen, wait->weight);
}

static void on_step(void *state, const struct sample_record *step, struct observation seen,
                    struct event_context context)
{
    struct waits *waits = state;
    struct wait *wait = id_map_get_pointer(&waits->by_thread, step->thread_id);
    if (wait && step->key.step == STEP_WAIT_HOLDER) {
        lock_blame_charge(&waits->blame, wait->lock, wait->slept_since, seen, context);
        wait->slept_since = seen.time;
    } else if (wait) {
        if (step->key.step == STEP_WAIT_END) /* one whose end was missed has no known length */
            report(wait, seen.time, context);
        lock_blame_count(&waits->blame, context.model, wait->lock, &wait->seen, -wait->weight);
        id_map_remove(&waits->by_thread, step->thread_id);
        wait_free(wait, context.model);
    }
    if (step->key.step == STEP_WAIT_BEGIN)
        begin(waits, step, seen, context);
}

static void flush(void *state, int64_t until, struct event_context context)
{
    const struct waits *waits = state;
    size_t position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(&waits->by_thread, &position));)
        report(wait, until, context);
}

static size_t forget(void *state, struct model *model)
{
    struct waits *waits = state;
    size_t count = waits->by_thread.count, position = 0;
    for (struct wait *wait; (wait = id_map_next_pointer(&waits->by_thread, &position));)
        wait_free(wait, model);
    id_map_free(&waits->by_thread);
    lock_blame_free(&waits->blame, model);
    return count;
}

const struct event_ops contention_event = {.type = LOCKED_TYPE,
                                           .state_size = sizeof(struct waits),
                                           .on_step = on_step,
                                           .flush = flush,
                                           .forget = forget};
