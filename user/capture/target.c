#include "capture/target.h"

struct event_context target_event_context(struct target *target, enum event_kind event,
                                          const struct probe_manager *manager)
{
    return (struct event_context){
        manager->model, target->probes ? &target->probes->groups[event].sink : manager->sink};
}

static void on_gap(void *context, enum event_kind event, int64_t since, struct sink *sink)
{
    struct target *target = context;
    struct model *model = target->names.context->model;
    event_states_flush(&target->events, event, since, (struct event_context){model, sink});
    event_states_forget(&target->events, 1U << event, model);
}

void target_open_probes(struct target *target, struct probe_manager *manager)
{
    target->probes = probe_set_open(manager, &target->process, target->runtime->plan,
                                    (struct gap_listener){on_gap, target});
}

void target_close_probes(struct target *target, const struct probe_manager *manager)
{
    event_states_forget(&target->events, ALL_EVENTS, manager->model);
    probe_set_close(target->probes);
    target->probes = NULL;
}

static void flush(struct target *target, const struct probe_manager *manager, unsigned events,
                  int64_t until)
{
    for (int event = 0; event < EVENT_COUNT; event++)
        if (events_include(events, event))
            event_states_flush(&target->events, event, until,
                               target_event_context(target, event, manager));
}

void target_advance(struct target *target, const struct probe_manager *manager)
{
    if (!target->exited_at) {
        probe_set_advance(target->probes);
        return;
    }
    flush(target, manager, PROBED_EVENTS, target->exited_at);
    probe_set_wind_down(target->probes);
}

void target_settle(struct target *target, const struct probe_manager *manager, int64_t since,
                   int64_t until)
{
    probe_set_settle(target->probes, since);
    flush(target, manager, ALL_EVENTS,
          target->exited_at && target->exited_at < until ? target->exited_at : until);
}
