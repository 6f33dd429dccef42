/* The rules about blocked threads and awaiting requests. */
#include "report/findings/rule.h"

#include "base/clock.h"
#include "runtimes/known_frames.h"

/* Without counts of requests, a wait is long if it dwarfs the CPU time of its endpoint. */
#define WAIT_PER_CPU 200
#define WAIT_PER_CPU_IF_SLOWED 2000 /* then every request waits longer, and is innocent */
#define SLOWING_RULES                                                                              \
    (RULE_BIT(THROTTLING) | RULE_BIT(LOCK) | RULE_BIT(SYNC_OVER_ASYNC) | RULE_BIT(BLOCKING) |      \
     RULE_BIT(SLOW_START) | RULE_BIT(INDUCED_GCS) | RULE_BIT(GC_PRESSURE) | RULE_BIT(BURST) |      \
     RULE_BIT(REGEX) | RULE_BIT(HOT_SPOT) | RULE_BIT(DEADLOCK))
#define SLOWING_HARM 55
#define LOOP_THREADS 1.0 /* a background job may well keep one thread of the pool */

static enum wait_kind wait_of(const struct inquiry *inquiry, struct profile_sample sample)
{
    return wait_kind_named(view_text(inquiry->view, sample, KEY_WAIT));
}

static double at_once(const struct inquiry *inquiry, int64_t time)
{
    return (double)time / SECOND / inquiry->seconds;
}

static bool is_deadlocked(const struct inquiry *inquiry, struct profile_sample sample)
{
    return view_label(inquiry->view, sample, KEY_DEADLOCK).number;
}

void find_deadlocks(struct inquiry *inquiry)
{
    struct selection deadlocked = {VALUE_DELAY, .keeps = is_deadlocked};
    SCOPED_SUSPECTS(suspects);
    inquiry_suspects(inquiry, deadlocked, &suspects);
    VECTOR_FOR_EACH (suspect, &suspects.all) {
        struct row_key process = process_of(suspect->key);
        struct finding *finding = inquiry_found(inquiry, RULE_BIT(DEADLOCK), process)
                                      ? NULL
                                      : inquiry_raise(inquiry, *suspect, 1);
        if (!finding)
            continue;
        CLAIM(finding, "threads have waited %s for each other's locks",
              time_of(inquiry_highest(inquiry, deadlocked, process, KEY_LONGEST)).text);
        struct suspects rest = {
            .all = {suspect + 1, (size_t)(suspects.all.items + suspects.all.count - suspect - 1),
                    0}};
        finding->related = suspects_first_in(&rest, process).key;
        finding->relation = "Another waits at";
    }
}

static bool is_on_pool(const struct inquiry *inquiry, struct profile_sample sample)
{
    return thread_is_pool_worker(view_text(inquiry->view, sample, KEY_THREAD));
}

static bool blocks_pool(const struct inquiry *inquiry, struct profile_sample sample)
{
    return wait_of(inquiry, sample) < WAIT_GC && is_on_pool(inquiry, sample);
}

static enum wait_kind usual_wait(const struct inquiry *inquiry, const struct suspect *suspect)
{
    return wait_kind_named(intern_get(&inquiry->view->profile->strings, suspect->wait));
}

/* The JIT inlines the short ways into a task's wait. */
static void add_blocking_call(struct finding *finding, const struct inquiry *inquiry,
                              const struct suspect *suspect)
{
    enum wait_kind wait = usual_wait(inquiry, suspect);
    if (wait == WAIT_TASK || wait == WAIT_LOCK)
        CLAIM(finding, wait == WAIT_TASK ? " in Task.Result or Task.Wait" : " waiting for a lock");
    else
        claim_add_name(finding, inquiry, " in ", suspect->callee);
}

void find_starvation(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    bool has_waits = inquiry->types[VALUE_OFF_CPU] >= 0;
    inquiry_suspects(inquiry, (struct selection){VALUE_OFF_CPU, .keeps = blocks_pool}, &suspects);
    VECTOR_FOR_EACH (process, &inquiry->processes.rows) {
        const int64_t *of = inquiry_vitals(inquiry, process->key)->of;
        if (!of[VITAL_POOL_STARVED_TIME])
            continue;
        struct suspect suspect = suspects_first_in(&suspects, process->key);
        if (suspect.value < of[VITAL_POOL_STARVED_TIME] / 2)
            suspect = (struct suspect){.key = process->key};
        struct finding *finding =
            inquiry_raise(inquiry, suspect, at_once(inquiry, of[VITAL_POOL_STARVED_TIME]));
        if (!finding)
            continue;
        CLAIM(finding, "work waited for %s behind up to %lld blocked threads",
              time_of(of[VITAL_POOL_STARVED_TIME]).text, (long long)of[VITAL_POOL_BLOCKED_MOST]);
        if (suspect.value)
            CLAIM(finding, ", which spent %s", time_of(suspect.value).text);
        add_blocking_call(finding, inquiry, &suspect);
        if (usual_wait(inquiry, &suspect) == WAIT_LOCK)
            buffer_add_text(&finding->advice,
                            "Hold the lock for less time, or await a SemaphoreSlim in its place.");
        if (!suspect.value)
            buffer_add_text(&finding->advice, has_waits
                                                  ? "`dotprof threads -p PID` shows where they are."
                                                  : "`dotprof -e offcpu -p PID` names the line.");
    }
}

struct held_up {
    struct row_key waiter;
    int type;
};

static int64_t weigh_holder(const struct view *view, uint32_t id, const void *context)
{
    const struct held_up *held_up = context;
    int64_t value = profile_values(view->profile, id)[held_up->type];
    struct profile_sample sample = profile_sample(view->profile, id);
    return value && view_label(view, sample, KEY_WAITER).text == held_up->waiter.function &&
                   is_same_process(process_key(view, sample), held_up->waiter)
               ? value
               : 0;
}

static void add_holder(struct finding *finding, struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(holders);
    struct held_up held_up = {finding->key, inquiry->types[VALUE_CAUSED_DELAY]};
    if (held_up.type >= 0)
        suspects_find(&holders, inquiry->view,
                      (struct suspect_query){.weigh = weigh_holder, .context = &held_up});
    struct suspect holder = suspects_first_in(&holders, finding->key);
    inquiry->findings->failed |= holders.failed;
    if (holder.value < finding->value / 4)
        return;
    finding->related = holder.key;
    finding->relation = "It is held until";
}

static bool waits_for_lock(const struct inquiry *inquiry, struct profile_sample sample)
{
    return wait_of(inquiry, sample) == WAIT_LOCK && is_on_pool(inquiry, sample);
}

static bool is_in_convoy(const struct inquiry *inquiry, struct profile_sample sample)
{
    return !is_deadlocked(inquiry, sample);
}

void find_lock_convoys(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    bool is_traced = inquiry->types[VALUE_DELAY] >= 0;
    inquiry_suspects(inquiry,
                     is_traced ? (struct selection){VALUE_DELAY, .keeps = is_in_convoy}
                               : (struct selection){VALUE_OFF_CPU, .keeps = waits_for_lock},
                     &suspects);
    VECTOR_FOR_EACH (suspect, &suspects.all) {
        double threads = at_once(inquiry, suspect->value);
        /* Others queue up behind the threads of a deadlock. */
        struct finding *finding = inquiry_found(inquiry, RULE_BIT(DEADLOCK), suspect->key)
                                      ? NULL
                                      : inquiry_raise(inquiry, *suspect, threads);
        if (!finding)
            continue;
        CLAIM(finding, "%.1f threads on average wait for a lock, %s in all", threads,
              time_of(suspect->value).text);
        add_holder(finding, inquiry);
        if (!is_traced)
            buffer_add_text(&finding->advice, "`dotprof -e contention -p PID` names its holder.");
    }
}

static bool blocks_on_task(const struct inquiry *inquiry, struct profile_sample sample)
{
    return wait_of(inquiry, sample) == WAIT_TASK && is_on_pool(inquiry, sample);
}

/* A thread outside requests may be made to sleep, or to wait for its next piece of work. */
static bool blocks_request(const struct inquiry *inquiry, struct profile_sample sample)
{
    enum wait_kind wait = wait_of(inquiry, sample);
    return wait != WAIT_TASK && wait != WAIT_LOCK && blocks_pool(inquiry, sample) &&
           view_label(inquiry->view, sample, KEY_ENDPOINT).text;
}

void find_blocking(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    bool is_on_task = inquiry_is_for(inquiry, RULE_SYNC_OVER_ASYNC);
    inquiry_suspects(
        inquiry,
        (struct selection){VALUE_OFF_CPU, .keeps = is_on_task ? blocks_on_task : blocks_request},
        &suspects);
    VECTOR_FOR_EACH (suspect, &suspects.all) {
        double threads = at_once(inquiry, suspect->value);
        struct finding *finding = inquiry_raise(
            inquiry, *suspect, threads - (is_on_task && !suspect->key.endpoint ? LOOP_THREADS : 0));
        if (!finding)
            continue;
        CLAIM(finding, "%.1f threads on average are blocked, for %s in all", threads,
              time_of(suspect->value).text);
        add_blocking_call(finding, inquiry, suspect);
    }
}

static bool is_awaited_by_request(const struct inquiry *inquiry, struct profile_sample sample)
{
    enum wait_kind wait = wait_of(inquiry, sample);
    enum rule_id rule = wait == WAIT_SEMAPHORE ? RULE_SEMAPHORE
                        : wait == WAIT_IO      ? RULE_SLOW_CALL
                                               : RULE_LONG_AWAIT;
    const struct view *view = inquiry->view;
    /* Under a handler that awaits nothing itself, the server is talking to its client. */
    struct frame_facts caller = view->frames[responsible_frame(view->frames, sample)];
    return wait < WAIT_GC && inquiry_is_for(inquiry, rule) &&
           view_label(view, sample, KEY_ENDPOINT).text && caller.kind == KIND_APPLICATION &&
           !frame_is_handler(intern_get(&view->profile->strings, caller.name));
}

static int64_t cpu_of_endpoint(const struct inquiry *inquiry, struct row_key key)
{
    const struct view *view = inquiry->view;
    int type = inquiry->types[VALUE_CPU];
    int64_t time = 0;
    if (type < 0)
        return 0;
    SAMPLES_FOR_EACH (id, view->profile, type) {
        struct profile_sample sample = profile_sample(view->profile, id);
        uint32_t endpoint = view_label(view, sample, KEY_ENDPOINT).text;
        if (endpoint && (endpoint == key.endpoint || !key.endpoint) &&
            is_same_process(process_key(view, sample), key))
            time += profile_values(view->profile, id)[type];
    }
    return time;
}

static bool is_long(const struct inquiry *inquiry, const struct suspect *suspect)
{
    struct row_key process = process_of(suspect->key);
    const struct finding *slowing = inquiry_found(inquiry, SLOWING_RULES, process);
    int64_t ratio =
        slowing && slowing->harm >= SLOWING_HARM ? WAIT_PER_CPU_IF_SLOWED : WAIT_PER_CPU;
    return suspect->value / ratio >=
           wrapping_sum(cpu_of_endpoint(inquiry, suspect->key), inquiry->view->profile->period);
}

void find_awaits(struct inquiry *inquiry)
{
    SCOPED_SUSPECTS(suspects);
    inquiry_suspects(inquiry, (struct selection){VALUE_AWAIT_TIME, .keeps = is_awaited_by_request},
                     &suspects);
    bool is_queue = inquiry_is_for(inquiry, RULE_SEMAPHORE);
    for (size_t i = 0; i < suspects.all.count && i < MOST_OF_A_RULE; i++) {
        const struct suspect *suspect = &suspects.all.items[i];
        double requests = at_once(inquiry, suspect->value);
        /* Without a thread, no await ends. */
        if (inquiry_found(inquiry, RULE_BIT(STARVATION), process_of(suspect->key)))
            continue;
        struct finding *finding = is_queue || is_long(inquiry, suspect)
                                      ? inquiry_raise(inquiry, *suspect, requests)
                                      : NULL;
        if (!finding)
            continue;
        CLAIM(finding, "%.1f requests on average wait, about %s in all", requests,
              time_of(suspect->value).text);
        claim_add_name(finding, inquiry, ", for ", is_queue ? 0 : suspect->callee);
    }
}
