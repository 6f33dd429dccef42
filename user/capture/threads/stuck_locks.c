#include "capture/threads/stuck_locks.h"

#include "base/clock.h"
#include "capture/threads/deadlocks.h"
#include "capture/threads/lock_look.h"
#include "capture/threads/still_threads.h"
#include "events/contention.h"
#include "events/lock_blame.h"

#define SHORTEST_WAIT (100 * MILLISECOND) /* the holder of a shorter one is likely to be seen */
#define LONGEST_LOOK (300 * MILLISECOND)  /* of CPU time */

struct stuck_wait {
    const struct lock_edge *edge;
    struct target *target;
    struct trace waiter, holder; /* the second may be none */
    int64_t deadlock;            /* the number of its cycle; or 0 */
};

/* The second walk has what the first has taught. */
static struct still_thread read_twice(struct target_setup *setup, struct stack_walker *walker,
                                      const struct thread_record *thread, uint64_t type)
{
    struct thread_record copy = *thread;
    copy.sample.key.event = EVENT_CONTENTION;
    copy.sample.key.type_handle = type;
    copy.sample.key.kernel_frames = 0;
    copy.sample.weights = (struct weights){0};
    still_thread_read(setup, walker, &copy, true);
    return still_thread_read(setup, walker, &copy, true);
}

static void report(struct target_setup *setup, const struct stuck_wait *wait,
                   const struct thread_list *after, int64_t since, int64_t until)
{
    const struct thread_record *waiter = thread_list_find_unmoved(after, wait->edge->waiter);
    if (!waiter)
        return;
    struct target *target = wait->target;
    struct event_context context = {setup->probes->model, setup->probes->sink};
    int64_t now = (int64_t)waiter->sample.time, length = (int64_t)waiter->off_cpu_for;
    struct observation seen = {
        .event = EVENT_CONTENTION, .time = until, .pid = target->process.pid};
    bool has_holder = wait->holder.stack && thread_list_find_unmoved(after, wait->edge->holder);
    if (contention_follows(target->events.of[EVENT_CONTENTION], waiter->sample.thread_id)) {
        contention_set_deadlock(target->events.of[EVENT_CONTENTION], waiter->sample.thread_id,
                                wait->deadlock);
        seen.trace = wait->holder;
        if (has_holder)
            event_states_add(&target->events,
                             &(struct sample_record){.thread_id = waiter->sample.thread_id,
                                                     .key.step = STEP_WAIT_HOLDER},
                             seen, target_event_context(target, EVENT_CONTENTION, setup->probes));
        return;
    }
    if (length < now - since) /* it began after the slice, or an estimate stands for it */
        return;
    seen.trace = wait->holder;
    seen.time = since;
    seen.duration = until - since;
    if (has_holder)
        lock_blame_emit(seen, wait->waiter, until - since, context);
    seen.trace = contention_with_deadlock(context.model, wait->waiter, wait->deadlock);
    seen.longest = length;
    seen.values.of[VALUE_DELAY] = until - since;
    event_emit(context, &seen);
}

static void find_cycles(const struct lock_edges *edges, const struct thread_list *after,
                        struct id_map *cycles)
{
    struct id_map holders = {0};
    VECTOR_FOR_EACH (edge, &edges->all)
        if (edge->holder && !edge->wait.has_time_out &&
            thread_list_find_unmoved(after, edge->waiter))
            id_map_put_pointer(&holders, (uintptr_t)edge->waiter, edge->holder);
    deadlocks_find(&holders, cycles);
    id_map_free(&holders);
}

static void read_and_report(struct target_setup *setup, const struct lock_edges *edges,
                            int64_t since, int64_t until)
{
    int64_t deadline = clock_read(CLOCK_THREAD_CPUTIME_ID) + LONGEST_LOOK;
    struct stack_walker *walker = stack_walker_new(setup->programs);
    struct thread_list after = {0};
    VECTOR(struct stuck_wait) waits = {0};
    size_t unread = 0;
    VECTOR_FOR_EACH (edge, &edges->all) {
        if (edge->waiter->off_cpu_for < SHORTEST_WAIT)
            continue;
        if (!walker || clock_read(CLOCK_THREAD_CPUTIME_ID) > deadline) {
            unread++;
            continue;
        }
        struct still_thread waiter = read_twice(setup, walker, edge->waiter, edge->wait.type);
        struct stuck_wait wait = {edge, waiter.target, .waiter = waiter.trace};
        if (edge->holder && !edge->holder->is_on_cpu)
            wait.holder = read_twice(setup, walker, edge->holder, 0).trace;
        unread += !wait.target || !VECTOR_PUSH(&waits, wait);
    }
    if (waits.count && !thread_list_read(&after, setup->programs, (struct thread_query){0})) {
        struct id_map cycles = {0};
        find_cycles(edges, &after, &cycles);
        VECTOR_FOR_EACH (wait, &waits) {
            wait->deadlock = (int64_t)id_map_get(&cycles, (uintptr_t)wait->edge->waiter);
            report(setup, wait, &after, since, until);
        }
        id_map_free(&cycles);
    }
    if (unread)
        note(setup->notes, NOTE_LOSS,
             "%zu long waits for a lock may be missing: there was no time to read so many; "
             "`dotprof threads` shows them",
             unread);
    VECTOR_FREE(&waits);
    thread_list_free(&after);
    stack_walker_free(walker);
}

void stuck_locks_report(struct target_setup *setup, int64_t since, int64_t until)
{
    struct thread_list threads = {0};
    struct lock_edges edges = {0};
    if (!thread_list_read(&threads, setup->programs, (struct thread_query){0}))
        lock_edges_find(&edges, setup, &threads);
    if (edges.all.count)
        read_and_report(setup, &edges, since, until);
    VECTOR_FREE(&edges.all);
    thread_list_free(&threads);
}
