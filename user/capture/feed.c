#include "capture/feed.h"

#include "base/clock.h"
#include "base/text.h"
#include "capture/event_names.h"

#include <errno.h>

#define MARK_INTERVAL (50 * MILLISECOND)
#define PAY_INTERVAL (250 * MILLISECOND)
#define SHORTEST_GAP (500 * MILLISECOND)

enum {
    SWITCH_COST = 2 * 1000 * 1000, /* nanoseconds, for a session's start and end */
};

/* What each event's tally counts. */
static const enum column tallied_columns[EVENT_COUNT] = {
    [EVENT_GC] = COLUMN_GCS,
    [EVENT_ALLOC] = COLUMN_ALLOC_SPACE,
    [EVENT_LOH] = COLUMN_LOH_SPACE,
    [EVENT_EXCEPTIONS] = COLUMN_EXCEPTIONS,
    [EVENT_CONTENTION] = COLUMN_CONTENTIONS,
};

/* A turn may spend what one busy core earns in two seconds. A full balance holds two turns. */
static int64_t turn_cost(const struct feed *feed)
{
    return (int64_t)(feed->prober->options->overhead_limit * 2 * SECOND);
}

static bool is_limited(const struct feed *feed)
{
    return feed->prober->options->overhead_limit < 1;
}

void prober_complete(struct prober *prober, struct modules *modules, struct ledger *ledger)
{
    prober->ledger = ledger;
    prober->planning = (struct planning){.options = prober->options, .modules = modules};
    prober->budgets.bpf = prober->bpf;
}

void feed_init(struct feed *feed, struct prober *prober, struct process *process, enum event event)
{
    *feed = (struct feed){
        .prober = prober, .process = process, .event = event, .created_at = clock_now()};
    feed->balance = 2 * turn_cost(feed);
}

void feed_free(struct feed *feed)
{
    probes_detach(&feed->probes, &feed->prober->budgets);
    VECTOR_FREE(&feed->probes.sites);
    VECTOR_FREE(&feed->tally.places);
    session_free(&feed->session);
    estimate_clear(&feed->estimate);
    buffer_free(&feed->failure);
}

static void fill_gap(struct feed *feed, struct progress now)
{
    if (!estimate_fill(&feed->estimate, feed->prober->ledger, tallied_columns[feed->event], now))
        note_about(
            feed->prober->notes, NOTE_EVENTS_MISSING, feed->process,
            "some %s are missing: there was no sample to estimate them from; raise --max-overhead",
            event_subject(feed->event));
    note_about(feed->prober->notes, NOTE_ESTIMATED, feed->process,
               "%s are estimates: they came too fast for --max-overhead %g%%, so their probes were "
               "on in turns; raise it for exact counts",
               event_subject(feed->event), 100 * feed->prober->options->overhead_limit);
}

static void give_up(struct feed *feed, const char *why)
{
    buffer_add_text(&feed->failure, why);
    if (feed->has_gap)
        fill_gap(feed, feed->marked);
    probes_detach(&feed->probes, &feed->prober->budgets);
    feed->state = FEED_FAILED;
    feed->has_told_problem = feed->has_gap = false;
}

static bool attach(struct feed *feed)
{
    int error = probes_attach(&feed->probes, &feed->prober->budgets, feed->process);
    if (!error) {
        feed->probes.budget->hit_cost = feed->hit_cost;
    } else if (error == -ENOSPC) {
        give_up(feed, "too many processes have probes; narrow the scope");
    } else if (error == -ESRCH) {
        give_up(feed, "it ended before its probes were on");
        feed->has_told_problem = feed->opened_at;
    } else {
        buffer_printf(&feed->failure, "the kernel refused a uprobe: %s", strerror(-error));
        give_up(feed, "; it needs CONFIG_UPROBE_EVENTS and CAP_SYS_ADMIN");
    }
    return !error;
}

static bool has_site(const struct feed *feed, const struct probe_site *wanted)
{
    VECTOR_FOR_EACH (site, &feed->probes.sites)
        if (site->module == wanted->module && site->address == wanted->address)
            return true;
    return false;
}

/* A function can come to mean something else, as mono_gc_collect does once the module is there. */
static void drop_outdated_sites(struct feed *feed, const struct event_plan *plan)
{
    bool is_outdated = false;
    VECTOR_FOR_EACH (old, &feed->probes.sites)
        VECTOR_FOR_EACH (site, &plan->sites)
            is_outdated |= site->module == old->module && site->address == old->address &&
                           site->kind != old->kind;
    if (!is_outdated)
        return;
    probes_detach(&feed->probes, &feed->prober->budgets);
    feed->probes.sites.count = 0;
    feed->charged = 0;
    feed->state = feed->state == FEED_OFF ? FEED_OFF : FEED_OPENING;
}

void feed_follow(struct feed *feed, struct event_plan *plan)
{
    if (feed->state == FEED_FAILED)
        return;
    feed->has_told_problem &= feed->problem == plan->problem;
    feed->problem = plan->problem;
    feed->hit_cost = plan_hit_cost(plan);
    struct tally old = feed->tally;
    feed->tally = plan->tally;
    plan->tally = old;
    if (plan->sites.count && plan->gate && feed->prober->options->is_passive) {
        give_up(feed, "they need an EventPipe session, which --passive forbids");
        return;
    }
    if (plan->gate != feed->gate && feed->state == FEED_ON)
        feed->state = FEED_OPENING;
    feed->gate = plan->gate;
    drop_outdated_sites(feed, plan);
    VECTOR_FOR_EACH (site, &plan->sites)
        if (!has_site(feed, site) && !VECTOR_PUSH(&feed->probes.sites, *site)) {
            give_up(feed, "dotprof ran out of memory");
            return;
        }
    if (feed->probes.budget)
        attach(feed);
}

bool feed_is_pending(const struct feed *feed)
{
    return feed->state == FEED_OPENING && feed->probes.sites.count;
}

bool feed_is_due(const struct feed *feed, int64_t unpaid_for)
{
    const volatile struct budget *budget = feed->probes.budget;
    if (!budget || (int64_t)budget->spent == feed->charged)
        return feed->has_gap;
    return feed->state != FEED_ON || budget->spent >= budget->wake_at || unpaid_for > PAY_INTERVAL;
}

int64_t feed_room(const struct feed *feed)
{
    return feed->state == FEED_FAILED ? 0 : 2 * turn_cost(feed) - feed->balance;
}

static void pay(struct feed *feed, int64_t cost)
{
    feed->spent += cost;
    feed->prober->spent += cost;
    /* A debt from a time when dotprof could not act must not keep the feed off for long. */
    feed->balance =
        feed->balance - cost > -turn_cost(feed) ? feed->balance - cost : -turn_cost(feed);
}

void feed_charge(struct feed *feed)
{
    if (!feed->probes.budget)
        return;
    int64_t spent = (int64_t)feed->probes.budget->spent;
    pay(feed, spent - feed->charged);
    feed->charged = spent;
}

static struct progress progress_of(struct feed *feed, struct usage usage)
{
    return (struct progress){clock_now(), usage.cpu - usage.spent,
                             tally_read(&feed->tally, feed->process)};
}

void feed_mark(struct feed *feed, struct usage usage)
{
    if (!feed->has_gap)
        return;
    struct progress now = progress_of(feed, usage);
    if (feed->marked.tally.numbers &&
        !now.tally.numbers) /* it has gone, and its exit was no work */
        return;
    if (now.tally.numbers != feed->marked.tally.numbers)
        fill_gap(feed, feed->marked);
    feed->marked = now;
}

static void begin_last_turn(struct feed *feed, struct progress now)
{
    estimate_begin_turn(&feed->estimate, feed->prober->ledger, now);
    feed->probes.budget->is_watched = true;
    feed_charge(feed); /* hits from before now are no samples of this turn */
    feed->spent_before_turn = feed->spent;
    feed->state = FEED_LAST_TURN;
}

static void switch_on(struct feed *feed, struct usage usage)
{
    feed->state = FEED_ON;
    if (feed->has_gap) {
        feed_mark(feed, usage);
        feed->probes.budget->is_watched = true;
        feed->probes.budget->is_off = false;
        fill_gap(feed, feed->marked);
        begin_last_turn(feed, feed->marked);
    }
    feed->probes.budget->is_off = feed->has_gap = false;
    if (!feed->opened_at) {
        feed->opened_at = clock_now();
        feed->tally_at_opening = tally_read(&feed->tally, feed->process).sum;
    }
}

static void switch_off(struct feed *feed, struct usage usage)
{
    feed->probes.budget->is_off = true;
    feed->marked = progress_of(feed, usage);
    estimate_end_turn(&feed->estimate, feed->marked);
    session_stop(&feed->session, feed->process);
    probes_detach(&feed->probes, &feed->prober->budgets);
    feed->charged = 0;
    feed->state = FEED_OFF;
    feed->has_gap = true;
    pay(feed, feed->gate ? SWITCH_COST : 0);
}

static void try_to_open(struct feed *feed, struct usage usage, bool has_started)
{
    if (!feed->probes.sites.count || !attach(feed))
        return;
    if (feed->gate && has_started && feed->session.state == SESSION_UNUSED)
        session_start(&feed->session, feed->process, feed->gate);
    if (feed->session.state == SESSION_FAILED)
        give_up(feed, buffer_text(&feed->session.problem));
    else if (feed->session.state == SESSION_ENDED)
        give_up(feed, "its runtime ended dotprof's EventPipe session at once");
    else if (!feed->gate || feed->session.state == SESSION_OPEN)
        switch_on(feed, usage);
}

static void keep_to_limit(struct feed *feed, struct usage usage)
{
    int64_t turn = turn_cost(feed);
    if (feed->state == FEED_ON && feed->balance <= turn) {
        begin_last_turn(feed, progress_of(feed, usage));
    } else if (feed->state == FEED_LAST_TURN && feed->balance >= turn + turn / 2) {
        feed->probes.budget->is_watched = false;
        feed->state = FEED_ON;
        estimate_clear(&feed->estimate);
    }
    /* However late a turn begins, it needs enough samples to estimate from. */
    int64_t unseen = turn / 4 - (feed->spent - feed->spent_before_turn);
    int64_t left = feed->state == FEED_ON   ? feed->balance - turn
                   : feed->balance > unseen ? feed->balance
                                            : unseen;
    if (left <= 0) {
        switch_off(feed, usage);
        return;
    }
    int64_t wake_at = feed->charged + left, off_at = wake_at + (feed->state == FEED_ON ? turn : 0);
    feed->probes.budget->wake_at = (uint64_t)wake_at;
    feed->probes.budget->thin_at = (uint64_t)(off_at + turn / 2);
}

void feed_advance(struct feed *feed, struct usage usage, bool has_started)
{
    session_advance(&feed->session, feed->process);
    if (usage.time - feed->marked.time > MARK_INTERVAL)
        feed_mark(feed, usage);
    if (feed->state == FEED_OFF && feed->balance >= turn_cost(feed) &&
        usage.time - feed->estimate.turn_end.time > SHORTEST_GAP &&
        !session_is_live(&feed->session)) {
        session_free(&feed->session);
        feed->state = FEED_OPENING;
    }
    if (feed->state == FEED_OPENING)
        try_to_open(feed, usage, has_started);
    if ((feed->state == FEED_ON || feed->state == FEED_LAST_TURN) && is_limited(feed))
        keep_to_limit(feed, usage);
}

static const char *why_missing(const struct feed *feed)
{
    if (feed->state == FEED_FAILED)
        return buffer_text(&feed->failure);
    if (!feed->probes.sites.count)
        return feed->problem;
    if (feed->opened_at)
        return NULL;
    return feed->session.state == SESSION_ASKED
               ? "its diagnostics socket did not answer; is the process stopped, or held by a "
                 "debugger?"
               : "its runtime had not finished starting";
}

/* Of a process that was found during the capture. Every runtime pins a few arrays as it starts. */
static bool may_have_missed_some(const struct feed *feed)
{
    return feed->gate ||
           feed->tally_at_opening >= (feed->event == EVENT_LOH ? LARGE_OBJECT_SIZE : 1);
}

void feed_settle(struct feed *feed, int64_t since)
{
    struct notes *notes = feed->prober->notes;
    const char *subject = event_subject(feed->event), *missing = why_missing(feed);
    if (feed->has_gap)
        fill_gap(feed, feed->marked);
    feed->prober->watched.has_runtime = true;
    if (feed->opened_at)
        watched_add(&feed->prober->watched, feed->event, &feed->probes);
    if (feed->has_told_problem)
        return;
    feed->has_told_problem = !feed_is_pending(feed);
    if (missing) {
        note_about(notes, NOTE_EVENTS_MISSING, feed->process, "%s are missing: %s", subject,
                   missing);
    } else if (feed->problem) {
        note_about(notes, NOTE_EVENTS_LIMITED, feed->process, "%s: %s", subject, feed->problem);
    } else if (since && feed->opened_at > since && may_have_missed_some(feed)) {
        SCOPED_BUFFER(delay);
        text_add_duration(&delay,
                          feed->opened_at - (feed->created_at > since ? feed->created_at : since));
        note_about(notes, NOTE_LATE_START, feed->process,
                   "%s are missing for its first %s in the capture, until its events were on",
                   subject, buffer_text(&delay));
    }
}
