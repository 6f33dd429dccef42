#include "capture/levels/levels.h"

#include "base/clock.h"
#include "capture/levels/live_objects.h"
#include "capture/levels/touched_pages.h"
#include "process/procfs.h"

#include <fcntl.h>

#define POLL_INTERVAL (50 * MILLISECOND)
#define PAGES_INTERVAL (250 * MILLISECOND) /* nothing can be read of a process that has exited */

enum {
    TIME_PER_COST = 200,
};

/* It outlives its target until it has been reported. */
struct process_levels {
    int pid;
    struct live_objects objects;
    struct touched_pages pages;
};

static bool wants(const struct levels *levels, enum event_kind event)
{
    return levels->setup && events_include(levels->setup->probes->events, event);
}

static struct process_levels *levels_of(struct levels *levels, struct target *target)
{
    if (!target->levels && VECTOR_RESERVE(&levels->processes, 1) &&
        (target->levels = calloc(1, sizeof(*target->levels)))) {
        target->levels->pid = target->process.pid;
        levels->processes.items[levels->processes.count++] = target->levels;
    }
    return target->levels;
}

static void process_levels_free(struct levels *levels, struct process_levels *each)
{
    live_objects_free(&each->objects, levels->setup->probes->model, &levels->taken_heaps);
    touched_pages_free(&each->pages, levels->setup->probes->model);
    free(each);
}

void levels_free(struct levels *levels)
{
    VECTOR_FOR_EACH (each, &levels->processes)
        process_levels_free(levels, *each);
    VECTOR_FREE(&levels->processes);
}

void levels_add(struct levels *levels, struct target *target, const struct sample_record *record,
                struct trace trace)
{
    struct process_levels *each = levels_of(levels, target);
    struct model *model = levels->setup->probes->model;
    if (!each)
        model->dropped++;
    else if (record->key.event == EVENT_LIVE)
        live_objects_add(&each->objects, target, record, trace);
    else
        touched_pages_add(&each->pages, model, record, trace);
}

/* NULL once it has gone. */
static struct target *target_of(const struct levels *levels, const struct process_levels *each)
{
    struct target *target = targets_find(&levels->setup->targets, each->pid);
    return target && target->levels == each ? target : NULL;
}

static void report(const struct levels *levels, struct process_levels *each)
{
    const struct probe_manager *manager = levels->setup->probes;
    struct event_context context = {manager->model, manager->sink};
    live_objects_report(&each->objects, each->pid, context);
    touched_pages_report(&each->pages, each->pid, context);
}

static void check_pages(struct levels *levels)
{
    int64_t start = clock_read(CLOCK_THREAD_CPUTIME_ID);
    VECTOR_FOR_EACH (each, &levels->processes) {
        struct target *target = target_of(levels, *each);
        if (target && !target->exited_at)
            touched_pages_check(&(*each)->pages, target, levels->setup->notes);
    }
    int64_t rest = (clock_read(CLOCK_THREAD_CPUTIME_ID) - start) * TIME_PER_COST;
    levels->pages_due_at = clock_now() + (rest > PAGES_INTERVAL ? rest : PAGES_INTERVAL);
}

static void follow_heaps(struct levels *levels)
{
    TARGETS_FOR_EACH (target, &levels->setup->targets)
        if (target->probes && !target->exited_at && levels_of(levels, target))
            live_objects_connect(&target->levels->objects, target, levels->setup->programs,
                                 &levels->taken_heaps);
}

static void retire_ended(struct levels *levels)
{
    size_t kept = 0;
    VECTOR_FOR_EACH (each, &levels->processes) {
        if (target_of(levels, *each)) {
            levels->processes.items[kept++] = *each;
            continue;
        }
        report(levels, *each);
        process_levels_free(levels, *each);
    }
    levels->processes.count = kept;
}

int64_t levels_poll(struct levels *levels)
{
    if (!levels->setup)
        return INT64_MAX;
    if (clock_now() < levels->due_at)
        return levels->due_at;
    retire_ended(levels);
    if (wants(levels, EVENT_LIVE))
        follow_heaps(levels);
    if (wants(levels, EVENT_NATIVE) && clock_now() >= levels->pages_due_at)
        check_pages(levels);
    return levels->due_at = clock_now() + POLL_INTERVAL;
}

void levels_start(struct levels *levels, struct target_setup *setup)
{
    *levels = (struct levels){.setup = setup};
    levels_poll(levels);
}

/* The kernel then takes pages away for a moment, to see who uses them. */
static bool balances_numa(void)
{
    SCOPED_BUFFER(setting);
    return procfs_read(AT_FDCWD, "/proc/sys/kernel/numa_balancing", &setting) &&
           !span_starts_with(buffer_span(&setting), "0");
}

void levels_report(struct levels *levels)
{
    if (wants(levels, EVENT_NATIVE)) {
        check_pages(levels);
        if (balances_numa())
            note(levels->setup->notes, NOTE_EVENTS_LIMITED,
                 "native memory may include older pages, under the code that used them last, "
                 "because kernel.numa_balancing is on; trust a row only if it keeps growing");
    }
    retire_ended(levels);
    VECTOR_FOR_EACH (each, &levels->processes) {
        live_objects_note(&(*each)->objects, target_of(levels, *each));
        report(levels, *each);
    }
}

void levels_take_vitals(const struct target *target, struct vitals *figures)
{
    if (target->levels)
        live_objects_take_vitals(&target->levels->objects, figures);
}
