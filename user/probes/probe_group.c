#include "probes/probe_group.h"

#include "base/clock.h"
#include "base/message.h"
#include "base/text.h"

#include <errno.h>

#define MARK_INTERVAL (50 * MILLISECOND)
#define PAY_INTERVAL (250 * MILLISECOND)
#define RETRY_INTERVAL (500 * MILLISECOND)

enum {
    SWITCH_COST = 2 * 1000 * 1000, /* nanoseconds, for a session's start and end */
    NEIGHBOUR_COST = 50, /* at each hit, the kernel goes through the probes of all processes */
};

static void observe(struct sink *sink, const struct model *model,
                    const struct observation *observation)
{
    struct probe_group *group = (struct probe_group *)sink;
    estimate_add(&group->estimate, observation);
    group->manager->sink->add(group->manager->sink, model, observation);
}

void probe_group_init(struct probe_group *group, struct probe_manager *manager,
                      struct process *process, enum event_kind event)
{
    *group = (struct probe_group){.sink = {observe},
                                  .manager = manager,
                                  .process = process,
                                  .event = event,
                                  .created_at = clock_now()};
    cost_limit_init(&group->limit, manager->overhead_limit);
    estimate_init(&group->estimate, manager->model, event, process->pid);
}

void probe_group_free(struct probe_group *group)
{
    probes_detach(&group->probes, &group->manager->pool, false);
    VECTOR_FREE(&group->probes.sites);
    VECTOR_FREE(&group->counter.places);
    session_free(&group->session);
    estimate_clear(&group->estimate);
    buffer_free(&group->failure);
}

static void fill_gap(struct probe_group *group, struct progress now)
{
    if (events_include(LABELLING_EVENTS, group->event)) /* what its first hits told still holds */
        return;
    if (!estimate_fill(&group->estimate, group->manager->sink, now))
        note_about(
            group->manager->notes, NOTE_EVENTS_MISSING, group->process,
            "some %s are missing: there was no sample to estimate them from; raise --max-overhead",
            event_table[group->event].subject);
    note_about(group->manager->notes, NOTE_ESTIMATED, group->process,
               "%s are estimates: they came too fast for --max-overhead %g%%, so dotprof traced "
               "them only part of the time; raise it for exact counts",
               event_table[group->event].subject, 100 * group->manager->overhead_limit);
}

static void give_up(struct probe_group *group, const char *why)
{
    buffer_add_text(&group->failure, why);
    if (group->has_gap)
        fill_gap(group, group->marked);
    probes_detach(&group->probes, &group->manager->pool, true);
    group->state = GROUP_FAILED;
    group->has_told_problem = group->has_gap = false;
}

static void lose_session(struct probe_group *group, const char *why)
{
    if (!group->without_session) {
        give_up(group, why);
    } else if (!group->lacks_session) {
        buffer_add_text(&group->failure, why);
        group->lacks_session = true;
        group->gate = 0;
        group->has_told_problem = false;
    }
}

static const char *remedy_for_lack(int error)
{
    return error == -ENOSPC      ? "too many processes have probes; narrow the scope"
           : error == -EDEADLK   ? "a .NET process hangs on a remote file system, and a new probe "
                                   "would hang with it; check the mounts"
           : error == -ETIMEDOUT ? "the file system of its runtime does not answer"
                                 : shortage_of(-error);
}

/* Whether all of its sites are attached. */
static bool attach(struct probe_group *group)
{
    if (clock_now() < group->retry_at)
        return false;
    int error = probes_attach(&group->probes, &group->manager->pool, group->process);
    if (!error) {
        group->probes.meter->hit_cost = group->hit_cost;
        group->retry_at = 0;
        group->was_attached = true;
    } else if (remedy_for_lack(error)) {
        group->lack = remedy_for_lack(error);
        group->retry_at = clock_now() + RETRY_INTERVAL;
    } else if (error == -ESRCH) {
        give_up(group, "it ended before dotprof had attached its probes");
        group->has_told_problem = group->opened_at;
    } else if (error != -EINPROGRESS) {
        buffer_printf(&group->failure, "the kernel refused a uprobe: %s", strerror(-error));
        give_up(group, "; it needs CONFIG_UPROBE_EVENTS and CAP_SYS_ADMIN");
    }
    return !error;
}

static bool has_site(const struct probe_group *group, const struct probe_site *wanted)
{
    VECTOR_FOR_EACH (site, &group->probes.sites)
        if (site->module == wanted->module && site->address == wanted->address)
            return true;
    return false;
}

/* A function can come to mean something else once the process has loaded another file. */
static void drop_outdated_sites(struct probe_group *group, const struct event_plan *plan)
{
    bool is_outdated = false;
    VECTOR_FOR_EACH (old, &group->probes.sites)
        VECTOR_FOR_EACH (site, &plan->sites)
            is_outdated |= site->module == old->module && site->address == old->address &&
                           site->kind != old->kind;
    if (!is_outdated)
        return;
    probes_detach(&group->probes, &group->manager->pool, true);
    group->probes.sites.count = 0;
    group->charged = 0;
    group->state = group->state == GROUP_OFF ? GROUP_OFF : GROUP_OPENING;
}

void probe_group_follow(struct probe_group *group, struct event_plan *plan)
{
    if (group->state == GROUP_FAILED)
        return;
    group->has_told_problem &= group->problem == plan->problem;
    group->problem = plan->problem;
    group->hit_cost = plan_hit_cost(plan);
    struct runtime_counter old = group->counter;
    group->counter = plan->counter;
    plan->counter = old;
    group->without_session = plan->without_session;
    if (plan->sites.count && plan->gate && group->manager->planning.is_passive)
        lose_session(
            group,
            plan->without_session
                ? "those need an EventPipe session; leave out --passive, or give serve --sessions"
                : "they need an EventPipe session, which --passive forbids");
    if (group->state == GROUP_FAILED)
        return;
    plan->gate = group->lacks_session ? 0 : plan->gate;
    if (plan->gate != group->gate && group->state == GROUP_ON)
        group->state = GROUP_OPENING;
    group->gate = plan->gate;
    drop_outdated_sites(group, plan);
    VECTOR_FOR_EACH (site, &plan->sites)
        if (!has_site(group, site) && !VECTOR_PUSH(&group->probes.sites, *site)) {
            give_up(group, "dotprof ran out of memory");
            return;
        }
}

bool probe_group_is_pending(const struct probe_group *group)
{
    return group->state == GROUP_OPENING && group->probes.sites.count;
}

static bool follows_heap(const struct probe_group *group)
{
    return group->probes.meter && group->probes.meter->followed_heap;
}

bool probe_group_is_active(const struct probe_group *group)
{
    return session_is_live(&group->session) || group->has_gap ||
           probes_are_changing(&group->probes) || follows_heap(group) ||
           (group->state == GROUP_ON && group->limit.is_in_period);
}

bool probe_group_is_due(const struct probe_group *group, int64_t unpaid_for)
{
    const volatile struct probe_meter *meter = group->probes.meter;
    if (!meter || (int64_t)meter->spent == group->charged)
        return group->has_gap;
    return group->state != GROUP_ON || group->limit.is_in_period ||
           meter->spent >= meter->wake_at || unpaid_for > PAY_INTERVAL;
}

static void pay(struct probe_group *group, int64_t cost)
{
    cost_limit_pay(&group->limit, cost);
    group->manager->spent += cost;
}

void probe_group_charge(struct probe_group *group)
{
    if (!group->probes.meter)
        return;
    int64_t spent = (int64_t)group->probes.meter->spent;
    pay(group, spent - group->charged);
    group->charged = spent;
}

static struct progress progress_of(struct probe_group *group, struct usage usage)
{
    return (struct progress){clock_now(), usage.cpu - usage.spent,
                             runtime_counter_read(&group->counter, group->process)};
}

void probe_group_mark(struct probe_group *group, struct usage usage)
{
    if (!group->has_gap)
        return;
    struct progress now = progress_of(group, usage);
    if (group->marked.counter.numbers &&
        !now.counter.numbers) /* it has gone, and its exit was no work */
        return;
    /* Only the time between these two readings has to go without the counter. */
    if (now.counter.numbers != group->marked.counter.numbers) {
        fill_gap(group, group->marked);
        fill_gap(group, now);
    }
    group->marked = now;
}

static void begin_period(struct probe_group *group, struct progress now)
{
    estimate_begin_period(&group->estimate, now);
    group->probes.meter->sends_every_hit = true;
    probe_group_charge(group); /* hits from before now are no samples of this period */
    cost_limit_set_period(&group->limit, true);
}

static void end_period_early(struct probe_group *group)
{
    group->probes.meter->sends_every_hit = false;
    cost_limit_set_period(&group->limit, false);
    estimate_clear(&group->estimate);
}

static void switch_on(struct probe_group *group, struct usage usage)
{
    group->state = GROUP_ON;
    group->has_lost_session |= group->interrupted_at != 0;
    group->interrupted_at = 0;
    if (group->has_gap) {
        probe_group_mark(group, usage);
        group->probes.meter->sends_every_hit = true;
        group->probes.meter->is_off = false;
        fill_gap(group, group->marked);
        begin_period(group, group->marked);
    } else {
        end_period_early(group);
    }
    group->probes.meter->is_off = group->has_gap = false;
    if (!group->opened_at) {
        group->opened_at = clock_now();
        group->count_at_opening = runtime_counter_read(&group->counter, group->process).sum;
    }
}

static void detach(struct probe_group *group)
{
    probes_detach(&group->probes, &group->manager->pool, true);
    group->charged = 0;
}

/* Objects that are followed would be lost in the next GC, so at first only the session ends. */
static void switch_off(struct probe_group *group, struct usage usage)
{
    group->probes.meter->is_off = true;
    group->marked = progress_of(group, usage);
    estimate_end_period(&group->estimate, group->marked);
    session_stop(&group->session, group->process);
    if (!group->gate || !follows_heap(group))
        detach(group);
    group->state = GROUP_OFF;
    group->has_gap = true;
    pay(group, group->gate ? SWITCH_COST : 0);
    cost_limit_begin_gap(&group->limit);
}

static void try_to_open(struct probe_group *group, struct usage usage, bool has_started)
{
    if (!group->probes.sites.count || !attach(group))
        return;
    if (group->gate && has_started && group->session.state == SESSION_UNUSED)
        session_start(&group->session, group->process, group->gate);
    if (group->session.state == SESSION_FAILED) {
        lose_session(group, buffer_text(&group->session.problem));
        group->has_told_problem = group->session.has_lost_process && group->opened_at;
    } else if (group->session.state == SESSION_ENDED) {
        lose_session(group, "its runtime ended dotprof's EventPipe session at once");
    }
    if (group->lacks_session)
        session_free(&group->session);
    if (group->state == GROUP_OPENING && (!group->gate || group->session.state == SESSION_OPEN))
        switch_on(group, usage);
}

static void keep_to_limit(struct probe_group *group, struct usage usage)
{
    bool wants_period = cost_limit_wants_period(&group->limit);
    if (wants_period && !group->limit.is_in_period)
        begin_period(group, progress_of(group, usage));
    else if (!wants_period && group->limit.is_in_period)
        end_period_early(group);
    struct allowance allowance = cost_limit_allowance(&group->limit);
    if (allowance.until_decision <= 0) {
        switch_off(group, usage);
        return;
    }
    group->probes.meter->hit_cost =
        group->hit_cost + NEIGHBOUR_COST * (uint32_t)(group->manager->set_count - 1);
    group->probes.meter->wake_at = (uint64_t)(group->charged + allowance.until_decision);
    group->probes.meter->thin_at = (uint64_t)(group->charged + allowance.until_thinning);
}

/* A runtime also ends its sessions as it shuts down, so one that did gets time for that. */
static void reopen_session(struct probe_group *group)
{
    group->has_lost_session |= group->session.was_cut;
    group->retry_at = group->session.was_cut ? 0 : clock_now() + RETRY_INTERVAL;
    group->interrupted_at = group->advanced_at;
    group->state = GROUP_OPENING;
    group->probes.meter->is_off = true;
    session_free(&group->session);
}

void probe_group_advance(struct probe_group *group, struct usage usage, bool has_started)
{
    session_advance(&group->session, group->process);
    if (group->state == GROUP_ON && group->session.state == SESSION_ENDED) {
        reopen_session(group);
        return;
    }
    group->advanced_at = clock_now();
    if (usage.time - group->marked.time > MARK_INTERVAL)
        probe_group_mark(group, usage);
    if (group->state == GROUP_OFF && follows_heap(group) && cost_limit_is_overdrawn(&group->limit))
        detach(group);
    if (group->state == GROUP_OFF &&
        cost_limit_allows_resuming(&group->limit, group->estimate.period_end.time, usage.time) &&
        !session_is_live(&group->session)) {
        session_free(&group->session);
        group->state = GROUP_OPENING;
    }
    if (group->state == GROUP_ON && probes_are_changing(&group->probes))
        attach(group);
    if (group->state == GROUP_OPENING)
        try_to_open(group, usage, has_started);
    if (group->state == GROUP_ON && group->manager->overhead_limit < 1)
        keep_to_limit(group, usage);
}

static const char *why_missing(const struct probe_group *group)
{
    if (group->state == GROUP_FAILED)
        return buffer_text(&group->failure);
    if (!group->probes.sites.count)
        return group->problem;
    if (group->opened_at)
        return NULL;
    if (group->lack)
        return group->lack;
    if (!group->gate || !group->was_attached)
        return "its probes were not attached yet";
    return session_why_not_open(&group->session, group->process);
}

static void note_interruptions(struct probe_group *group)
{
    struct notes *notes = group->manager->notes;
    const char *subject = event_table[group->event].subject;
    if (group->lack && group->opened_at)
        note_about(notes, NOTE_EVENTS_MISSING, group->process,
                   "some %s are missing, as their probes came late: %s", subject, group->lack);
    if (group->has_lost_session || (group->state == GROUP_ON && group->session.was_cut))
        note_about(notes, NOTE_EVENTS_MISSING, group->process,
                   "some %s are missing: their EventPipe session ended early, as it does when "
                   "dotprof is frozen or starved; give dotprof more CPU time",
                   subject);
    if (group->session.warning.size)
        note_about(notes, NOTE_SESSION_OPEN, group->process, "%s",
                   buffer_text(&group->session.warning));
    buffer_free(&group->session.warning);
    group->lack = group->retry_at ? group->lack : NULL;
    group->has_lost_session &= group->state == GROUP_OPENING;
}

/* Of a process that was found during the capture. Every runtime pins a few arrays as it starts. */
static bool may_have_missed_some(const struct probe_group *group)
{
    return group->gate ||
           group->count_at_opening >= (group->event == EVENT_LOH ? LARGE_OBJECT_SIZE : 1);
}

void probe_group_settle(struct probe_group *group, int64_t since)
{
    struct notes *notes = group->manager->notes;
    const char *subject = event_table[group->event].subject, *missing = why_missing(group);
    if (group->has_gap)
        fill_gap(group, group->marked);
    group->manager->traced.has_runtime = true;
    if (group->opened_at)
        traced_events_add(&group->manager->traced, group->event, &group->probes);
    note_interruptions(group);
    if (group->has_told_problem)
        return;
    group->has_told_problem = !probe_group_is_pending(group);
    if (missing) {
        note_about(notes, NOTE_EVENTS_MISSING, group->process, "%s are missing: %s", subject,
                   missing);
    } else if (group->lacks_session) {
        note_about(notes, NOTE_EVENTS_LIMITED, group->process, "%s: %s: %s", subject,
                   group->without_session, buffer_text(&group->failure));
    } else if (group->problem) {
        note_about(notes, NOTE_EVENTS_LIMITED, group->process, "%s: %s", subject, group->problem);
    } else if (since && group->opened_at > since && may_have_missed_some(group)) {
        SCOPED_BUFFER(delay);
        text_add_duration(&delay, group->opened_at -
                                      (group->created_at > since ? group->created_at : since));
        note_about(notes, NOTE_LATE_START, group->process,
                   "%s are missing for its first %s in the capture, before dotprof was ready to "
                   "trace them",
                   subject, buffer_text(&delay));
    }
}
