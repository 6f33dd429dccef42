#include "capture/runtime_events.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/text.h"
#include "process/procfs.h"

#define LONGEST_START_UP (500 * MILLISECOND)

void runtime_events_attach(struct runtime_events *events, struct prober *prober,
                           const struct process *process, const struct module *runtime)
{
    if (!captures(prober->options, EVENT_GC) && !captures(prober->options, EVENT_ALLOC))
        return;
    events->attached_at = clock_now();
    probes_attach(&events->probes, prober, process, runtime);
    events->awaits_start_up = events->probes.links[TRACEPOINT_GC_TRIGGERED] ||
                              events->probes.links[TRACEPOINT_ALLOCATION_TICK];
}

static bool maps_an_application(const struct process *process)
{
    SCOPED_BUFFER(maps);
    procfs_read(process->directory, "maps", &maps);
    for (struct cursor lines = cursor_over(buffer_span(&maps)); cursor_left(&lines);) {
        struct span line = cursor_line(&lines);
        if (span_ends_with(line, ".dll") && !span_ends_with(line, "/System.Private.CoreLib.dll"))
            return true;
    }
    return false;
}

/*
 * Commands that arrive during start-up have crashed runtimes. It is over once a second assembly
 * is loaded. A single-file application maps none by name, so its age has to tell.
 */
static bool has_started(const struct process *process)
{
    struct procfs_stat stat;
    return maps_an_application(process) ||
           (procfs_read_stat(process->directory, &stat) && stat.age > LONGEST_START_UP &&
            procfs_has_thread(process->directory, ".NET Finalizer"));
}

void runtime_events_advance(struct runtime_events *events, const struct process *process)
{
    if (events->awaits_start_up && has_started(process)) {
        bool wants_ticks = events->probes.links[TRACEPOINT_ALLOCATION_TICK];
        events->awaits_start_up = false;
        session_start(&events->session, process,
                      (struct ipc_events){IPC_KEYWORD_GC, wants_ticks ? IPC_LEVEL_VERBOSE
                                                                      : IPC_LEVEL_INFORMATIONAL});
    }
    session_advance(&events->session, process);
    if (!events->opened_at && events->session.id)
        events->opened_at = clock_now();
}

bool runtime_events_pending(const struct runtime_events *events)
{
    return events->awaits_start_up || events->session.state == SESSION_ASKED;
}

static const char *problem_of(const struct runtime_events *events)
{
    if (events->awaits_start_up)
        return "its runtime had not finished starting";
    if (events->session.state == SESSION_ASKED)
        return "its diagnostics socket did not answer; is the process stopped, or held by a "
               "debugger?";
    return events->session.state == SESSION_FAILED ? buffer_text(&events->session.problem) : NULL;
}

void runtime_events_close(struct runtime_events *events, const struct process *process,
                          int64_t since, struct notes *notes)
{
    if (problem_of(events)) {
        note_about(notes, process, "GCs and allocations are missing: %s", problem_of(events));
    } else if (since && events->opened_at > since) {
        SCOPED_BUFFER(delay);
        text_add_duration(&delay, events->opened_at -
                                      (events->attached_at > since ? events->attached_at : since));
        note_about(notes, process,
                   "GCs and allocations are missing for its first %s in the capture, until its "
                   "events were on",
                   buffer_text(&delay));
    }
    if (events->session.state == SESSION_STOPPING)
        note_about(
            notes, process,
            "it did not confirm the end of its EventPipe session, which ends when it next runs");
    probes_detach(&events->probes);
    session_free(&events->session);
    *events = (struct runtime_events){0};
}
