#include "capture/threads/open_waits.h"

#include "base/clock.h"
#include "capture/threads/still_threads.h"

#define SHORTEST_INTERVAL (100 * MILLISECOND)
#define LONGEST_LOOK (20 * MILLISECOND) /* of CPU time, as is the next */
#define LONGEST_REPORT (400 * MILLISECOND)

enum {
    TIME_PER_COST = 100,
    MOST_WALKS = 4,
};

/* A walk can meet a GC, or async code that is not taught yet. So two in a row have to agree. */
struct open_wait {
    struct trace trace; /* held */
    int walks;
    bool is_settled;
};

struct look {
    struct open_waits *waits;
    struct model *model;
    struct thread_query query;
    struct thread_list before, after;
    struct stack_walker *walker;
    struct id_map by_id; /* the waits that it has found */
    int64_t deadline;
    bool is_report;
    size_t unread;
};

static int64_t cpu_time(void)
{
    return clock_read(CLOCK_THREAD_CPUTIME_ID);
}

static void forget_all(struct id_map *by_id, struct model *model)
{
    size_t position = 0;
    for (struct open_wait *wait; (wait = id_map_next_pointer(by_id, &position));)
        model_release(model, wait->trace);
    id_map_free_pointers(by_id);
}

void open_waits_free(struct open_waits *waits)
{
    if (waits->setup)
        forget_all(&waits->by_id, waits->setup->probes->model);
}

static void walk(struct look *look, const struct thread_record *thread, struct open_wait *wait,
                 bool reads_memory)
{
    struct still_thread still =
        still_thread_read(look->waits->setup, look->walker, thread, reads_memory);
    wait->walks += reads_memory;
    wait->is_settled = still.is_whole && span_equals(SPAN_OF(still.trace), SPAN_OF(wait->trace));
    model_hold(look->model, still.trace);
    model_release(look->model, wait->trace);
    wait->trace = still.trace;
}

static void read_wait(struct look *look, const struct thread_record *thread, struct open_wait *wait)
{
    if (wait->is_settled)
        return;
    if (!look->is_report) {
        if (wait->walks < MOST_WALKS && cpu_time() < look->deadline &&
            still_thread_is_ready(look->waits->setup, thread))
            walk(look, thread, wait, true);
        return;
    }
    int tries = wait->walks < MOST_WALKS ? MOST_WALKS - wait->walks : 1;
    while (tries-- && !wait->is_settled && cpu_time() < look->deadline)
        walk(look, thread, wait, true);
    if (!wait->walks) {
        walk(look, thread, wait, false);
        look->unread++;
    }
}

/* Moves it from those that were known to those that the look has found. NULL without memory. */
static struct open_wait *take_wait(struct look *look, const struct thread_record *thread)
{
    uint64_t id = wait_id(&thread->sample);
    struct open_wait *known = id_map_get_pointer(&look->waits->by_id, id);
    struct open_wait *wait =
        id_map_get(&look->by_id, id) ? NULL : id_map_put_new(&look->by_id, id, sizeof(*wait));
    if (wait && known) {
        *wait = *known;
        known->trace = (struct trace){0};
    }
    return wait;
}

static bool list(struct look *look, struct thread_list *threads)
{
    struct target_setup *setup = look->waits->setup;
    int error = thread_list_read(threads, setup->programs, look->query);
    if (error && look->is_report)
        note(setup->notes, NOTE_COUNTS_UNREAD,
             "waits that have not ended are missing: listing the threads failed: %s",
             strerror(-error));
    return !error;
}

/* A thread that has moved meanwhile has ended its wait, which BPF then reports. */
static void report_unmoved(struct look *look)
{
    struct target_setup *setup = look->waits->setup;
    look->query.wants_stacks = false;
    if (!list(look, &look->after))
        return;
    VECTOR_FOR_EACH (earlier, &look->before.threads) {
        const struct thread_record *thread = thread_list_find_unmoved(&look->after, *earlier);
        const struct open_wait *wait =
            thread ? id_map_get_pointer(&look->by_id, wait_id(&thread->sample)) : NULL;
        struct target *target =
            wait ? targets_find(&setup->targets, (int)thread->sample.key.pid) : NULL;
        if (!target)
            continue;
        struct observation seen = {.event = EVENT_OFFCPU,
                                   .time = (int64_t)thread->sample.time,
                                   .pid = target->process.pid,
                                   .trace = wait->trace};
        event_states_add(&target->events, &thread->sample, seen,
                         target_event_context(target, EVENT_OFFCPU, setup->probes));
    }
}

static void run_look(struct open_waits *waits, int64_t began_before, bool is_report)
{
    int64_t start = cpu_time();
    struct look look = {.waits = waits,
                        .model = waits->setup->probes->model,
                        .query = {(__u64)began_before, .wants_stacks = true},
                        .walker = stack_walker_new(waits->setup->programs),
                        .deadline = start + (is_report ? LONGEST_REPORT : LONGEST_LOOK),
                        .is_report = is_report};
    look.model->dropped += !look.walker && is_report;
    if (look.walker && list(&look, &look.before)) {
        VECTOR_FOR_EACH (thread, &look.before.threads) {
            struct open_wait *wait = (*thread)->is_on_cpu ? NULL : take_wait(&look, *thread);
            if (wait)
                read_wait(&look, *thread, wait);
        }
        if (is_report)
            report_unmoved(&look);
        forget_all(&waits->by_id, look.model);
        waits->by_id = look.by_id;
    }
    if (look.unread)
        note(waits->setup->notes, NOTE_LOSS,
             "%zu waits that have not ended have no stack: there was no time to read so many; "
             "narrow the scope",
             look.unread);
    thread_list_free(&look.before);
    thread_list_free(&look.after);
    stack_walker_free(look.walker);
    int64_t rest = (cpu_time() - start) * TIME_PER_COST;
    waits->due_at = clock_now() + (rest > SHORTEST_INTERVAL ? rest : SHORTEST_INTERVAL);
}

void open_waits_start(struct open_waits *waits, struct target_setup *setup)
{
    struct thread_list all = {0};
    *waits = (struct open_waits){.setup = setup};
    thread_list_read(&all, setup->programs, (struct thread_query){0});
    VECTOR_FOR_EACH (thread, &all.threads)
        still_thread_is_ready(setup, *thread);
    thread_list_free(&all);
}

int64_t open_waits_look(struct open_waits *waits)
{
    if (!waits->setup)
        return INT64_MAX;
    if (clock_now() >= waits->due_at)
        run_look(waits, clock_now() - SHORTEST_INTERVAL / 2, false);
    return waits->due_at;
}

void open_waits_report(struct open_waits *waits)
{
    if (!waits->setup)
        return;
    int64_t now = clock_now();
    programs_see_waits(waits->setup->programs, now);
    run_look(waits, now, true);
}
