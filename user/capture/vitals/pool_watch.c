#include "capture/vitals/pool_watch.h"

#include "base/clock.h"
#include "runtimes/known_frames.h"

#define SHORTEST_STARVATION (500 * MILLISECOND) /* as the runtime itself has it */

enum {
    TRIES = 3,
};

static enum pool_reading read_pool(struct target *target, struct pool_state *pool)
{
    enum pool_reading reading = POOL_MOVED;
    for (int i = 0; i < TRIES && reading == POOL_MOVED; i++)
        reading = target->runtime->read_pool(&target->names, pool);
    return reading;
}

/* Work waits, and most threads that could do it are blocked. One that lacks a CPU is not. */
static void check_for_stall(struct pool_watch *watch, struct target *target,
                            const struct pool_state *pool)
{
    int64_t now = clock_now(), blocked = 0;
    watch->runnable.is_wanted = thread_is_pool_worker;
    if (pool->queued && pool->working >= pool->goal)
        blocked = pool->working -
                  (int64_t)procfs_count_runnable_threads(
                      target->process.directory, &watch->runnable, (size_t)(pool->working + 1) / 2);
    if (2 * blocked <= pool->working) {
        watch->stalled_since = 0;
        return;
    }
    if (!watch->stalled_since)
        watch->stalled_since = watch->counted_until = now;
    if (now - watch->stalled_since < SHORTEST_STARVATION)
        return;
    vitals_add(&watch->figures, VITAL_POOL_BLOCKED_MOST, blocked);
    vitals_add(&watch->figures, VITAL_POOL_STARVED_TIME, now - watch->counted_until);
    watch->counted_until = now;
}

bool pool_watch_poll(struct pool_watch *watch, struct target *target)
{
    struct pool_state pool;
    struct vitals *figures = &watch->figures;
    if (!target->runtime || !target->runtime->read_pool || !target->runtime_stack ||
        !uses_source(target->names.context, SOURCE_MEMORY))
        return false;
    enum pool_reading reading = read_pool(target, &pool);
    if (reading == POOL_UNRECOGNISED)
        note_about(target->names.context->notes, NOTE_POOL_UNREAD, &target->process,
                   "the figures of its thread pool are missing: dotprof does not recognise it; try "
                   "a newer dotprof");
    watch->was_unused |= reading == POOL_UNUSED;
    if (reading != POOL_READ)
        return reading == POOL_MOVED;
    vitals_add(figures, VITAL_POOL_MINIMUM, pool.minimum);
    vitals_add(figures, VITAL_POOL_THREADS_FIRST, watch->was_unused ? 0 : pool.threads);
    vitals_add(figures, VITAL_POOL_THREADS_MOST, pool.threads);
    vitals_add(figures, VITAL_POOL_THREADS, pool.threads);
    vitals_add(figures, VITAL_POOL_QUEUED_MOST, pool.queued);
    vitals_add(figures, VITAL_POOL_QUEUED, pool.queued);
    vitals_add(figures, VITAL_POOL_STARVED_TIME, 0);
    watch->was_unused = false;
    check_for_stall(watch, target, &pool);
    return pool.working;
}

struct vitals pool_watch_take(struct pool_watch *watch)
{
    struct vitals taken = watch->figures;
    watch->figures = (struct vitals){0};
    if (vitals_have(&taken, VITAL_POOL_THREADS))
        vitals_add(&watch->figures, VITAL_POOL_THREADS_FIRST, taken.of[VITAL_POOL_THREADS]);
    return taken;
}

void pool_watch_close(struct pool_watch *watch)
{
    VECTOR_FREE(&watch->runnable.ids);
}
