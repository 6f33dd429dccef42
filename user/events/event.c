#include "events/event.h"

const struct event_ops *const event_ops[EVENT_COUNT] = {
#define X(id, name, ...) [EVENT_##id] = &name##_event,
    EVENT_TABLE(X)
#undef X
};

void event_states_add(struct event_states *states, const struct sample_record *step,
                      struct observation seen, struct event_context context)
{
    const struct event_ops *ops = event_ops[seen.event];
    void **state = &states->of[seen.event];
    if (*state || (*state = calloc(1, ops->state_size)))
        ops->on_step(*state, step, seen, context);
    else
        context.model->dropped++;
}

void event_states_flush(struct event_states *states, enum event_kind event, int64_t until,
                        struct event_context context)
{
    if (states->of[event] && event_ops[event]->flush)
        event_ops[event]->flush(states->of[event], until, context);
}

size_t event_states_forget(struct event_states *states, unsigned events, struct model *model)
{
    size_t waits = 0;
    for (int event = 0; event < EVENT_COUNT; event++) {
        if (!states->of[event] || !events_include(events, event))
            continue;
        waits += event_ops[event]->forget ? event_ops[event]->forget(states->of[event], model) : 0;
        free(states->of[event]);
        states->of[event] = NULL;
    }
    return waits;
}
