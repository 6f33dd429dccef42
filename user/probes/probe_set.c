#include "probes/probe_set.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "process/procfs.h"

#define LONGEST_START_UP (500 * MILLISECOND)

enum {
    IDLE_SHARE = 10, /* an idle process earns as if it used a tenth of a core */
};

static struct probe_group *group_of(const struct runtime_events *events, enum event_kind event)
{
    return &events->runtime->groups[event];
}

static void plan_again(struct runtime_events *events)
{
    struct probe_group *any = events->runtime->groups;
    struct plan plan = {0};
    events->runtime->planner(&any->prober->planning, any->process, &plan);
    if (!plan.is_out_of_memory) {
        events->runtime->planned_mappings = any->process->code.mappings.count;
        GROUPS_FOR_EACH (group, events)
            if (captures(group->prober->options, group->event))
                probe_group_follow(group, &plan.events[group->event]);
    }
    plan_free(&plan);
}

/* A process that has gone keeps its last CPU time. */
static struct usage read_usage(const struct runtime_events *events)
{
    struct usage usage = {.time = clock_now(), .cpu = events->runtime->usage.cpu};
    clockid_t clock;
    if (clock_getcpuclockid(events->runtime->groups->process->pid, &clock) == 0) {
        int64_t cpu = clock_read(clock);
        usage.cpu = cpu > usage.cpu ? cpu : usage.cpu;
    }
    return usage;
}

void runtime_events_plan(struct runtime_events *events, struct prober *prober,
                         struct process *process, planner *runtime_planner)
{
    if (events->runtime || !(prober->options->events & PROBED_EVENTS))
        return;
    events->runtime = calloc(1, sizeof(*events->runtime));
    if (!events->runtime) {
        note_about(prober->notes, NOTE_EVENTS_MISSING, process,
                   "its events are missing: dotprof ran out of memory");
        return;
    }
    events->ledger = prober->ledger;
    events->runtime->planner = runtime_planner;
    events->runtime->attached_at = clock_now();
    for (int i = 0; i < EVENT_COUNT; i++)
        probe_group_init(group_of(events, i), prober, process, i);
    events->runtime->usage = read_usage(events);
    runtime_events_advance(events, 0);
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
 * is loaded. A single-file application maps none by name, so the age of a thread of the runtime
 * has to tell: the process itself may be much older.
 */
static bool has_started(const struct process *process)
{
    return maps_an_application(process) ||
           procfs_thread_age(process->directory, ".NET Finalizer") > LONGEST_START_UP;
}

/* Equal shares, and what a quiet feed has no room for goes to the others: so rare events stay
 * exact. */
static void share_out(struct runtime_events *events, int64_t earned)
{
    for (int round = 0; round < EVENT_COUNT; round++) {
        int64_t takers = 0;
        GROUPS_FOR_EACH (group, events)
            takers += probe_group_room(group) > 0;
        int64_t share = takers ? earned / takers : 0;
        GROUPS_FOR_EACH (group, events) {
            int64_t taken = share < probe_group_room(group) ? share : probe_group_room(group);
            group->balance += taken;
            earned -= taken;
        }
    }
}

static void pay_groups(struct runtime_events *events)
{
    struct usage before = events->runtime->usage, now = read_usage(events);
    int64_t used = now.cpu - before.cpu, least = (now.time - before.time) / IDLE_SHARE;
    double limit = events->runtime->groups->prober->options->overhead_limit;
    GROUPS_FOR_EACH (group, events) {
        probe_group_charge(group);
        now.spent += group->spent;
    }
    share_out(events, (int64_t)(limit * (double)(used > least ? used : least)));
    events->runtime->usage = now;
}

static void charge_lock_waits(struct runtime_events *events, int64_t until)
{
    waits_charge(&events->runtime->lock_waits, until,
                 runtime_events_books(events, events->ledger, EVENT_CONTENTION, until));
}

/* What was under way when a feed went off will not be seen to end. */
static void end_with_turn(struct runtime_events *events, struct probe_group *group)
{
    if (group->event == EVENT_GC)
        gc_tracker_clear(&events->runtime->gcs);
    if (group->event != EVENT_CONTENTION)
        return;
    charge_lock_waits(events, group->estimate.turn_end.time);
    waits_clear(&events->runtime->lock_waits);
}

void runtime_events_advance(struct runtime_events *events, int64_t exited_at)
{
    struct probed_runtime *runtime = events->runtime;
    if (!runtime)
        return;
    if (exited_at) {
        charge_lock_waits(events, exited_at);
        runtime_events_mark(events);
        GROUPS_FOR_EACH (group, events)
            session_advance(&group->session, group->process);
        return;
    }
    if (runtime->planned_mappings != runtime->groups->process->code.mappings.count)
        plan_again(events);
    bool is_due = false;
    int64_t unpaid_for = clock_now() - runtime->usage.time;
    GROUPS_FOR_EACH (group, events) {
        is_due |= probe_group_is_due(group, unpaid_for);
        if (probe_group_is_pending(group) && group->gate && !runtime->has_started)
            runtime->has_started = has_started(group->process);
    }
    if (is_due)
        pay_groups(events);
    GROUPS_FOR_EACH (group, events) {
        if (group->has_gap)
            end_with_turn(events, group);
        probe_group_advance(group, runtime->usage, runtime->has_started);
    }
}

bool runtime_events_pending(const struct runtime_events *events)
{
    GROUPS_FOR_EACH (group, events)
        if (probe_group_is_pending(group))
            return true;
    return false;
}

struct books runtime_events_books(struct runtime_events *events, struct ledger *capture,
                                  enum event_kind event, int64_t time)
{
    events->ledger = capture;
    return events->runtime ? estimate_books(&group_of(events, event)->estimate, capture, time)
                           : (struct books){capture, NULL};
}

void runtime_events_mark(struct runtime_events *events)
{
    bool is_due = false;
    GROUPS_FOR_EACH (group, events)
        is_due |= probe_group_is_due(group, INT64_MAX);
    if (!is_due)
        return;
    pay_groups(events);
    GROUPS_FOR_EACH (group, events)
        probe_group_mark(group, events->runtime->usage);
}

void runtime_events_settle(struct runtime_events *events, int64_t since, int64_t until)
{
    waits_charge(&events->off_cpu, until, (struct books){events->ledger, NULL});
    if (!events->runtime)
        return;
    GROUPS_FOR_EACH (group, events) {
        if (group->has_gap)
            end_with_turn(events, group);
        probe_group_settle(group, since);
    }
    charge_lock_waits(events, until);
}

size_t runtime_events_forget(struct runtime_events *events)
{
    size_t count = waits_clear(&events->off_cpu);
    if (!events->runtime)
        return count;
    gc_tracker_clear(&events->runtime->gcs);
    return count + waits_clear(&events->runtime->lock_waits);
}

void runtime_events_close(struct runtime_events *events, const struct process *process,
                          int64_t since, struct notes *notes)
{
    if (since)
        runtime_events_settle(events, since, 0);
    runtime_events_forget(events);
    GROUPS_FOR_EACH (group, events) {
        if (group->session.state == SESSION_STOPPING && !group->has_gap)
            note_about(notes, NOTE_SESSION_OPEN, process,
                       "it did not confirm the end of its EventPipe session, which ends when it "
                       "next runs");
        probe_group_free(group);
    }
    free(events->runtime);
    *events = (struct runtime_events){0};
}
