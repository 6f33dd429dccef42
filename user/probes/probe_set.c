#include "probes/probe_set.h"

#include "base/clock.h"

static void plan_again(struct probe_set *set)
{
    struct plan plan = {0};
    set->planner(&set->manager->planning, set->process, &plan);
    if (!plan.is_out_of_memory) {
        set->planned_mappings = set->process->code.mappings.count;
        set->check_start = plan.has_started;
        GROUPS_FOR_EACH (group, set)
            if (events_include(set->manager->events, group->event))
                probe_group_follow(group, &plan.events[group->event]);
    }
    plan_free(&plan);
}

/* A process that has gone keeps its last CPU time. */
static struct usage read_usage(const struct probe_set *set)
{
    struct usage usage = {.time = clock_now(), .cpu = set->usage.cpu};
    clockid_t clock;
    if (clock_getcpuclockid(set->process->pid, &clock) == 0) {
        int64_t cpu = clock_read(clock);
        usage.cpu = cpu > usage.cpu ? cpu : usage.cpu;
    }
    return usage;
}

struct probe_set *probe_set_open(struct probe_manager *manager, struct process *process,
                                 planner *runtime_planner, const struct module *runtime,
                                 struct gap_listener listener)
{
    if (!(manager->events & PROBED_EVENTS))
        return NULL;
    struct probe_set *set = malloc(sizeof(*set));
    if (!set) {
        note_about(manager->notes, NOTE_EVENTS_MISSING, process,
                   "its events are missing: dotprof ran out of memory");
        return NULL;
    }
    *set = (struct probe_set){.manager = manager,
                              .process = process,
                              .planner = runtime_planner,
                              .awaited = module_hold(runtime),
                              .listener = listener,
                              .attached_at = clock_now()};
    for (int i = 0; i < EVENT_COUNT; i++)
        probe_group_init(&set->groups[i], manager, process, i);
    manager->set_count++;
    set->usage = read_usage(set);
    probe_set_advance(set);
    return set;
}

void probe_set_close(struct probe_set *set)
{
    GROUPS_FOR_EACH (group, set) {
        if (group->session.state == SESSION_STOPPING && !group->has_gap)
            note_about(set->manager->notes, NOTE_SESSION_OPEN, set->process,
                       "it did not confirm the end of dotprof's EventPipe session; the session "
                       "ends when the process runs again");
        probe_group_free(group);
    }
    if (set && set->awaited)
        module_release(set->awaited);
    if (set)
        set->manager->set_count--;
    free(set);
}

static void charge_and_refill(struct probe_set *set)
{
    struct usage now = read_usage(set);
    struct cost_limit *limits[EVENT_COUNT];
    size_t count = 0;
    GROUPS_FOR_EACH (group, set) {
        probe_group_charge(group);
        now.spent += group->limit.spent;
        if (group->state != GROUP_FAILED)
            limits[count++] = &group->limit;
    }
    cost_limits_refill(limits, count, set->manager->overhead_limit, set->usage, now);
    set->usage = now;
}

static void report_gap(struct probe_set *set, struct probe_group *group)
{
    if (group->has_gap || group->interrupted_at)
        set->listener.on_gap(
            set->listener.context, group->event,
            group->has_gap ? group->estimate.period_end.time : group->interrupted_at, &group->sink);
}

void probe_set_plan_again(struct probe_set *set)
{
    if (set)
        set->planned_mappings = 0;
}

void probe_set_advance(struct probe_set *set)
{
    if (!set || (set->awaited && set->awaited->is_being_analysed))
        return;
    if (set->awaited)
        module_release(set->awaited);
    set->awaited = NULL;
    if (set->planned_mappings != set->process->code.mappings.count)
        plan_again(set);
    bool is_due = false;
    int64_t unpaid_for = clock_now() - set->usage.time;
    GROUPS_FOR_EACH (group, set) {
        is_due |= probe_group_is_due(group, unpaid_for);
        if (probe_group_is_pending(group) && group->gate && !set->has_started && set->check_start)
            set->has_started = set->check_start(set->process);
    }
    if (is_due)
        charge_and_refill(set);
    GROUPS_FOR_EACH (group, set) {
        report_gap(set, group);
        probe_group_advance(group, set->usage, set->has_started);
    }
}

void probe_set_wind_down(struct probe_set *set)
{
    probe_set_mark(set);
    GROUPS_FOR_EACH (group, set)
        session_advance(&group->session, set->process);
}

bool probe_set_is_pending(const struct probe_set *set)
{
    GROUPS_FOR_EACH (group, set)
        if (probe_group_is_pending(group))
            return true;
    return set && set->awaited;
}

void probe_set_mark(struct probe_set *set)
{
    bool is_due = false;
    GROUPS_FOR_EACH (group, set)
        is_due |= probe_group_is_due(group, INT64_MAX);
    if (!is_due)
        return;
    charge_and_refill(set);
    GROUPS_FOR_EACH (group, set)
        probe_group_mark(group, set->usage);
}

void probe_set_settle(struct probe_set *set, int64_t since)
{
    if (set && set->awaited) {
        set->manager->traced.has_runtime = true;
        note_about(set->manager->notes, NOTE_EVENTS_MISSING, set->process,
                   "its events are missing: dotprof had not yet found where to probe its runtime");
        return;
    }
    GROUPS_FOR_EACH (group, set) {
        report_gap(set, group);
        probe_group_settle(group, since);
    }
}

bool probe_set_stop_sessions(struct probe_set *set)
{
    bool is_live = false;
    GROUPS_FOR_EACH (group, set) {
        session_advance(&group->session, set->process);
        session_stop(&group->session, set->process);
        is_live |= session_is_live(&group->session);
    }
    return is_live;
}

bool probe_set_needs_thread(const struct probe_set *set, int thread_id)
{
    GROUPS_FOR_EACH (group, set)
        if (group->probes.meter && group->probes.thread_id == thread_id)
            return true;
    return false;
}

bool probe_set_follow_thread(struct probe_set *set)
{
    bool has_gap = false;
    GROUPS_FOR_EACH (group, set)
        has_gap |= probes_follow_thread(&group->probes, set->process);
    return has_gap;
}
