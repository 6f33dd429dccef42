#include "capture/target.h"

#include "base/clock.h"

#include <errno.h>

#define LONGEST_EXIT (100 * MILLISECOND)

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

void target_open_probes(struct target *target, struct probe_manager *manager,
                        const struct module *runtime)
{
    target->probes = probe_set_open(manager, &target->process, target->runtime->plan, runtime,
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

/* As a process ends, one of its threads may seem for a moment to live on. */
static void note_moved_probes(struct target *target, struct notes *notes)
{
    int64_t until = target->exited_at ? target->exited_at : clock_now();
    if (!target->probes_moved_at || until - target->probes_moved_at < LONGEST_EXIT)
        return;
    target->probes_moved_at = 0;
    note_about(notes, NOTE_PROBES_MOVED, &target->process,
               "a few milliseconds of its events may be missing: the thread that held their probes "
               "exited, and they were moved to another");
}

/* The first remote file that is not at hand, or else any that it has mapped; or NULL. */
static const struct mapping *find_remote_file(const struct target *target)
{
    const struct address_space *spaces[] = {&target->process.code, &target->names.loaded.mappings};
    const struct mapping *found = NULL;
    for (size_t i = 0; i < COUNT_OF(spaces); i++)
        VECTOR_FOR_EACH (mapping, &spaces[i]->mappings)
            if ((!found || (found->module && !mapping->module)) &&
                mapping_is_remote(mapping, span_from(mapping->path), target->process.pid))
                found = mapping;
    return found;
}

static void note_setback(const struct target *target, struct notes *notes)
{
    const struct process *process = &target->process;
    if (process->setback == -EMFILE || process->setback == -ENFILE) {
        note_about(notes, NOTE_OPEN_FILES, process,
                   "some of its names and events may be missing: too many open files; raise "
                   "`ulimit -n`");
    } else if (process->setback == -ENOMEM || process->setback == -EAGAIN) {
        note_about(notes, NOTE_OUT_OF_MEMORY, process,
                   "some of its names and events may be missing: dotprof could not get memory, or "
                   "start a process; raise its limits");
    } else {
        const struct mapping *remote = find_remote_file(target);
        note_about(notes, NOTE_NO_ANSWER, process,
                   "some of its names and events may be missing: the file system of %s did not "
                   "answer in time; check that mount",
                   remote ? remote->path : "a file that it uses");
    }
}

void target_note(struct target *target, struct notes *notes)
{
    note_moved_probes(target, notes);
    if (!target->in_scope) /* which may be only because of a setback */
        return;
    if (target->has_setback_to_note || (target->set_back_at && !target->exited_at &&
                                        clock_now() - target->set_back_at > LONGEST_EXIT))
        note_setback(target, notes);
    target->has_setback_to_note = false;
    target->process.setback = target->set_back_at ? target->process.setback : 0;
}
