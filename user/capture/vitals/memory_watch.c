#include "capture/vitals/memory_watch.h"

#include "base/allowance.h"
#include "base/clock.h"

#define SEEK_INTERVAL (30 * SECOND)
#define READ_INTERVAL SECOND /* a process may be killed for its memory at any time */
#define BURST (100 * MILLISECOND)
#define PAUSE_POLL (MILLISECOND / 2)

enum {
    TIME_PER_COST = 1000,
    HEAP_TRIES = 6,
    /* By what fraction of itself the memory must have changed, for the parts to be measured. */
    URGENT_STEP = 100,
    USUAL_STEP = 10,
};

static bool has_moved(const struct memory_watch *watch, int64_t step)
{
    return llabs(watch->figures.of[VITAL_RESIDENT] - watch->divided_size) >
           watch->divided_size / step;
}

static bool can_read_heap(const struct target *target)
{
    return target->runtime && target->runtime->read_heap_extent &&
           uses_source(target->names.context, SOURCE_MEMORY);
}

static void read_heap(struct memory_watch *watch, struct target *target)
{
    for (int i = 0; i < HEAP_TRIES; i++) {
        struct heap_extent extent = {0};
        if (i)
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_POLL}, NULL);
        if (!target->runtime->read_heap_extent(&target->names, &extent)) {
            VECTOR_FREE(&extent.reserved.areas);
            continue;
        }
        for (unsigned each = 0; each < GENERATION_COUNT; each++)
            vitals_add_level(&watch->figures, vital_of_generation(each), extent.generations[each]);
        VECTOR_FREE(&watch->heap.areas);
        watch->heap = extent.reserved;
        return;
    }
}

/* Without the place of the GC's heap, that would be taken for native memory. */
static void divide(struct memory_watch *watch, struct target *target, struct memory_use use)
{
    struct memory_map map = {0};
    int64_t parts[MEMORY_PART_COUNT];
    if (watch->heap.areas.count && memory_map_read(&map, &target->process, &watch->heap) &&
        memory_map_measure(&map, &target->process, use, parts)) {
        for (unsigned part = 0; part < MEMORY_PART_COUNT; part++)
            vitals_add_level(&watch->figures, vital_of_part(part), parts[part]);
        watch->divided_size = use.resident;
    }
    VECTOR_FREE(&map.areas);
}

static void read_limit(struct memory_watch *watch, struct process *process)
{
    if (!watch->sought_at || clock_now() - watch->sought_at >= SEEK_INTERVAL) {
        limited_cgroups_close(&watch->limits);
        memory_limits_open(&watch->limits, process);
        watch->sought_at = clock_now();
    }
    struct memory_limit limit = memory_limits_read(&watch->limits);
    if (!limit.most)
        return;
    vitals_add(&watch->figures, VITAL_MEMORY_LIMIT, limit.most);
    vitals_add(&watch->figures, VITAL_CGROUP_MEMORY, limit.used);
}

void memory_watch_poll(struct memory_watch *watch, struct target *target, bool is_urgent,
                       int64_t *paid_off_at)
{
    struct memory_use use;
    int64_t now = clock_now();
    if (!(target->levels || (target->runtime && target->runtime_stack)) ||
        (!is_urgent && now - watch->read_at < READ_INTERVAL) ||
        !memory_use_read(&target->process, &use))
        return;
    watch->read_at = now;
    vitals_add_level(&watch->figures, VITAL_RESIDENT, use.resident);
    bool is_due = has_moved(watch, is_urgent ? URGENT_STEP : USUAL_STEP);
    if (is_due || is_urgent)
        read_limit(watch, &target->process);
    /* Half of the time is kept for the end. */
    if (!(is_due || is_urgent) || !can_read_heap(target) ||
        *paid_off_at - now > (is_urgent ? 2 : 1) * BURST * TIME_PER_COST)
        return;
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    read_heap(watch, target);
    if (is_due)
        divide(watch, target, use);
    add_debt(paid_off_at, now, (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * TIME_PER_COST);
}

void memory_watch_take(struct memory_watch *watch, struct vitals *figures)
{
    struct vitals taken = watch->figures;
    bool are_parts_old = has_moved(watch, USUAL_STEP);
    watch->figures = (struct vitals){0};
    for (enum vital_id id = VITAL_RESIDENT; id < VITAL_COUNT; id += 2)
        if (vitals_have(&taken, id))
            vitals_add_level(&watch->figures, id, taken.of[id]);
    if (are_parts_old)
        taken.known &= (UINT64_C(1) << VITAL_GC_BYTES_FIRST) - 1;
    vitals_merge(figures, &taken);
}

void memory_watch_close(struct memory_watch *watch)
{
    limited_cgroups_close(&watch->limits);
    VECTOR_FREE(&watch->heap.areas);
}
