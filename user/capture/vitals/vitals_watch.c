#include "capture/vitals/vitals_watch.h"

#include "base/clock.h"
#include "capture/levels/levels.h"
#include "capture/trace_labels.h"
#include "capture/vitals/memory_watch.h"
#include "capture/vitals/pool_watch.h"
#include "capture/vitals/throttle_watch.h"
#include "profile/builder.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define IDLE_INTERVAL SECOND /* while no pool is at work */

enum {
    PASSES_PER_POLL = 20,
    TIME_PER_COST = 200,
};

/* It outlives its target until its figures are taken. */
struct watched_process {
    int pid;
    labels_id labels; /* held; 0 until it has figures */
    struct throttle_watch throttle;
    struct pool_watch pool;
    struct memory_watch memory;
    struct vitals others; /* since they were last taken */
    bool has_ended;
};

static struct model *model_of(const struct vitals_watch *watch)
{
    return watch->setup->probes->model;
}

static void watched_free(struct vitals_watch *watch, struct watched_process *watched)
{
    model_release(model_of(watch), (struct trace){.labels = watched->labels});
    throttle_watch_close(&watched->throttle);
    memory_watch_close(&watched->memory);
    pool_watch_close(&watched->pool);
    free(watched);
}

void vitals_watch_free(struct vitals_watch *watch)
{
    VECTOR_FOR_EACH (watched, &watch->processes)
        watched_free(watch, *watched);
    VECTOR_FREE(&watch->processes);
}

/* On a whole host, a process that is not .NET waits for its first sample. */
static void add_new(struct vitals_watch *watch)
{
    TARGETS_FOR_EACH (target, &watch->setup->targets) {
        if (target->watched || !target->in_scope || !target->wants_unwinding || target->exited_at ||
            !VECTOR_RESERVE(&watch->processes, 1) ||
            !(target->watched = calloc(1, sizeof(*target->watched))))
            continue;
        target->watched->pid = target->process.pid;
        watch->processes.items[watch->processes.count++] = target->watched;
    }
}

static void update_labels(struct vitals_watch *watch, struct watched_process *watched,
                          const struct target *target)
{
    struct sample_labels labels;
    labels.count = 0;
    trace_labels_add_process(model_of(watch), &target->process, span_from(""),
                             &watch->setup->scope->labels, &labels);
    struct trace now = {.labels = model_add_labels(model_of(watch), &labels)};
    model_hold(model_of(watch), now);
    model_release(model_of(watch), (struct trace){.labels = watched->labels});
    watched->labels = now.labels;
}

/* Returns whether its pool is at work. */
static bool poll_one(struct vitals_watch *watch, struct watched_process *watched, bool is_last)
{
    struct target *target = targets_find(&watch->setup->targets, watched->pid);
    if (watched->has_ended)
        return false;
    bool has_ended = !target || target->watched != watched || target->exited_at;
    watched->has_ended = has_ended;
    if (target && target->watched == watched)
        levels_take_vitals(target, &watched->others);
    throttle_watch_poll(&watched->throttle, has_ended ? NULL : &target->process,
                        is_last || has_ended);
    if (has_ended) {
        if (target && target->watched == watched)
            target->watched = NULL;
        throttle_watch_close(&watched->throttle);
        memory_watch_close(&watched->memory);
        return false;
    }
    bool is_working = pool_watch_poll(&watched->pool, target);
    if ((is_last || !watched->labels) &&
        (watched->throttle.limits.count || target->runtime || target->levels))
        update_labels(watch, watched, target);
    return is_working;
}

static void poll_all(struct vitals_watch *watch, bool is_last)
{
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    size_t kept = 0;
    watch->has_work = false;
    add_new(watch);
    VECTOR_FOR_EACH (each, &watch->processes) {
        struct watched_process *watched = *each;
        watch->has_work |= poll_one(watch, watched, is_last);
        if (watched->has_ended && !watched->labels)
            watched_free(watch, watched);
        else
            watch->processes.items[kept++] = watched;
    }
    watch->processes.count = kept;
    int64_t interval = watch->has_work ? watch->interval : IDLE_INTERVAL;
    int64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * TIME_PER_COST;
    watch->due_at = clock_now() + (rest > interval ? rest : interval);
    /* This has an allowance of its own. */
    TARGETS_FOR_EACH (target, &watch->setup->targets)
        if (target->watched && !target->watched->has_ended)
            memory_watch_poll(&target->watched->memory, target, is_last,
                              &watch->memory_paid_off_at);
}

void vitals_watch_start(struct vitals_watch *watch, struct target_setup *setup,
                        int64_t poll_interval)
{
    int64_t interval = poll_interval * PASSES_PER_POLL;
    interval = interval > SHORTEST_INTERVAL ? interval : SHORTEST_INTERVAL;
    *watch = (struct vitals_watch){.setup = setup, .interval = interval};
    poll_all(watch, false);
    watch->due_at = clock_now() + interval;
}

int64_t vitals_watch_poll(struct vitals_watch *watch)
{
    if (clock_now() >= watch->due_at)
        poll_all(watch, false);
    return watch->due_at;
}

void vitals_watch_take(struct vitals_watch *watch, struct profile *into)
{
    struct profile_builder builder;
    size_t kept = 0;
    poll_all(watch, true);
    profile_builder_init(&builder, into);
    VECTOR_FOR_EACH (each, &watch->processes) {
        struct watched_process *watched = *each;
        struct vitals figures = pool_watch_take(&watched->pool);
        throttle_watch_take(&watched->throttle, &figures);
        memory_watch_take(&watched->memory, &figures);
        vitals_merge(&figures, &watched->others);
        watched->others = (struct vitals){0};
        if (figures.known && watched->labels)
            profile_builder_add_vitals(&builder, model_of(watch), watched->labels, &figures);
        if (watched->has_ended)
            watched_free(watch, watched);
        else
            watch->processes.items[kept++] = watched;
    }
    watch->processes.count = kept;
    profile_builder_free(&builder);
}
