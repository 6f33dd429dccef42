#include "events/lock_blame.h"

#include "base/buffer.h"
#include "runtimes/wait_frames.h"

enum {
    MAX_GROUPS = 64,
    SLACK = 4, /* a woken thread may have begun to sleep a quarter of the time later */
};

struct waiter_group {
    struct trace trace; /* held */
    int64_t count, owed;
};

struct blamed_lock {
    int64_t owed_since, counted_until, waiters;
    VECTOR(struct waiter_group) groups;
};

static void lock_free(struct blamed_lock *lock, struct model *model)
{
    VECTOR_FOR_EACH (group, &lock->groups)
        model_release(model, group->trace);
    VECTOR_FREE(&lock->groups);
    free(lock);
}

void lock_blame_free(struct lock_blame *blame, struct model *model)
{
    size_t position = 0;
    for (struct blamed_lock *lock; (lock = id_map_next_pointer(&blame->by_lock, &position));)
        lock_free(lock, model);
    id_map_free(&blame->by_lock);
}

static void count_until(struct blamed_lock *lock, int64_t time)
{
    if (time <= lock->counted_until)
        return;
    VECTOR_FOR_EACH (group, &lock->groups)
        group->owed += group->count * (time - lock->counted_until);
    lock->counted_until = time;
}

/* NULL if there is no room, and then those waiters have no holder. */
static struct waiter_group *find_group(struct blamed_lock *lock, struct model *model,
                                       struct trace trace, bool may_add)
{
    VECTOR_FOR_EACH (group, &lock->groups)
        if (span_equals(SPAN_OF(group->trace), SPAN_OF(trace)))
            return group;
    if (!may_add || lock->groups.count >= MAX_GROUPS ||
        !VECTOR_PUSH(&lock->groups, (struct waiter_group){.trace = trace}))
        return NULL;
    model_hold(model, trace);
    return &lock->groups.items[lock->groups.count - 1];
}

void lock_blame_count(struct lock_blame *blame, struct model *model, uint64_t id,
                      const struct observation *waiter, int64_t change)
{
    struct blamed_lock *lock = id_map_get_pointer(&blame->by_lock, id);
    if (!lock && id && change > 0 && (lock = id_map_put_new(&blame->by_lock, id, sizeof(*lock))))
        lock->owed_since = lock->counted_until = waiter->time;
    if (!lock)
        return;
    count_until(lock, waiter->time);
    struct waiter_group *group = find_group(lock, model, waiter->trace, change > 0);
    if (group)
        group->count = group->count + change > 0 ? group->count + change : 0;
    if ((lock->waiters += change) > 0)
        return;
    id_map_remove(&blame->by_lock, id);
    lock_free(lock, model);
}

void lock_blame_emit(struct observation holder, struct trace waiter, int64_t time,
                     struct event_context context)
{
    struct model *model = context.model;
    struct sample_labels labels, waiters;
    SCOPED_BUFFER(text); /* the model's texts can move */
    model_labels(model, holder.trace.labels, &labels);
    model_labels(model, waiter.labels, &waiters);
    buffer_add(&text, model_find_label(model, &waiters, "type"));
    model_label_text(model, &labels, "type", buffer_span(&text));
    buffer_truncate(&text, 0);
    buffer_add(&text, waiting_method(model, waiter.stack));
    model_label_text(model, &labels, "waiter", buffer_span(&text));
    holder.trace.labels = model_add_labels(model, &labels);
    holder.values = (struct values){.of[VALUE_CAUSED_DELAY] = time};
    event_emit(context, &holder);
}

void lock_blame_charge(struct lock_blame *blame, uint64_t id, int64_t slept_since,
                       struct observation holder, struct event_context context)
{
    struct blamed_lock *lock = id_map_get_pointer(&blame->by_lock, id);
    if (!lock || (slept_since - lock->owed_since) * SLACK > holder.time - lock->owed_since)
        return;
    count_until(lock, holder.time);
    holder.time = lock->owed_since;
    holder.duration = lock->counted_until - lock->owed_since;
    lock->owed_since = lock->counted_until;
    bool is_holder = stack_can_hold_a_lock(context.model, holder.trace.stack);
    size_t kept = 0;
    VECTOR_FOR_EACH (group, &lock->groups) {
        if (is_holder && group->owed)
            lock_blame_emit(holder, group->trace, group->owed, context);
        group->owed = 0;
        if (group->count)
            lock->groups.items[kept++] = *group;
        else
            model_release(context.model, group->trace);
    }
    lock->groups.count = kept;
}
