#include "capture/threads/lock_look.h"

#include "base/clock.h"

#define LONGEST_LOOK (300 * MILLISECOND) /* of CPU time, for each process */

struct process_threads {
    VECTOR(struct lock_wait) waits;
    struct id_map by_own_number;
};

static void find_in_process(struct lock_edges *edges, struct target *target,
                            const struct thread_record *const *threads, size_t count)
{
    struct process_threads own = {0};
    for (size_t i = 0; i < count; i++) {
        const struct thread_record *thread = threads[i];
        if (id_map_put_pointer(&own.by_own_number, thread->own_number, thread) &&
            !thread->is_on_cpu && !thread->is_runnable)
            (void)VECTOR_PUSH(&own.waits,
                              (struct lock_wait){.thread = thread->own_number,
                                                 .stack_pointer = thread->registers.sp});
    }
    if (!target->runtime->read_lock_waits(&target->names, own.waits.items, own.waits.count,
                                          clock_read(CLOCK_THREAD_CPUTIME_ID) + LONGEST_LOOK))
        note_about(target->names.context->notes, NOTE_LOSS, &target->process,
                   "some waits for locks, and deadlocks, may be missing: there was no time to read "
                   "so many threads");
    VECTOR_FOR_EACH (wait, &own.waits)
        if (wait->is_waiting && wait->holder != wait->thread)
            (void)VECTOR_PUSH(
                &edges->all,
                (struct lock_edge){id_map_get_pointer(&own.by_own_number, wait->thread),
                                   id_map_get_pointer(&own.by_own_number, wait->holder), *wait});
    VECTOR_FREE(&own.waits);
    id_map_free(&own.by_own_number);
}

void lock_edges_find(struct lock_edges *edges, struct target_setup *setup,
                     const struct thread_list *threads)
{
    const struct thread_record *const *all = threads->threads.items;
    for (size_t first = 0, end = 0; first < threads->threads.count; first = end) {
        uint32_t pid = all[first]->sample.key.pid;
        while (end < threads->threads.count && all[end]->sample.key.pid == pid)
            end++;
        struct target *target = targets_find(&setup->targets, (int)pid);
        if (target && target->runtime && target->runtime->read_lock_waits &&
            uses_source(target->names.context, SOURCE_MEMORY))
            find_in_process(edges, target, all + first, end - first);
    }
}
