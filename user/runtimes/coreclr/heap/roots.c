/* Roots that are sure come first, so that an object is never blamed on a stale word of a stack. */
#include "runtimes/coreclr/heap/tracer.h"

#include "runtimes/coreclr/clr_threads.h"
#include "runtimes/gc/gc_handles.h"
#include "runtimes/known_frames.h"

enum {
    DEPENDENT_ROUNDS = 8,
};

static struct holder_link root(struct tracer *tracer, const char *name)
{
    return holder_paths_add_root(&tracer->reading->paths, span_from(name));
}

static void follow_range(struct tracer *tracer, struct heap_range slots, enum slot_kind kind,
                         struct holder_link link)
{
    for (uint64_t slot = slots.start; slot < slots.end && !tracer->live.is_over; slot += HEAP_WORD)
        live_view_follow(tracer, slot, kind, NULL, link);
}

/* One that is not in an old array has no storage yet. */
static void follow_statics(struct tracer *tracer, const struct static_fields *statics)
{
    struct heap_reading *reading = tracer->reading;
    VECTOR_FOR_EACH (field, &statics->all) {
        const struct heap_area *area = snapshot_find(&reading->snapshot, field->slot);
        if (area && area->generation > OLDEST_SMALL_GENERATION)
            live_view_follow(tracer, field->slot, SLOT_EXACT, NULL,
                             holder_paths_add_static(&reading->paths, field->owner, field->token));
    }
}

/* By their records: a young call site may have moved since. */
static void follow_singletons(struct tracer *tracer)
{
    struct heap_reading *reading = tracer->reading;
    if (!singletons_are_roots(&reading->singletons))
        return;
    VECTOR_FOR_EACH (address, &reading->singletons.call_sites) {
        const struct heap_area *area = snapshot_find(&reading->snapshot, *address);
        struct record record;
        if (!area || !record_find(area, &reading->types, *address, &record))
            continue;
        while (record_next_reference(&record))
            if (record.word * HEAP_WORD == record.type->singleton_offset)
                tracer_follow(tracer, area, &record, root(tracer, "singleton"));
    }
}

/* Up to .NET 8, handles hold them. */
static void follow_thread_statics(struct tracer *tracer, const struct id_map *threads)
{
    const struct clr *clr = &tracer->reading->clr;
    const struct clr_layout *at = &clr->layout;
    uint32_t offset = at->thread.statics ? at->thread.statics : at->thread.old_statics;
    size_t position = 0;
    for (uint64_t thread; offset && (thread = id_map_next(threads, &position));) {
        uint64_t statics = clr_pointer(clr, thread + offset);
        if (statics)
            live_view_follow(tracer, statics + at->thread_statics.array, SLOT_DOUBTFUL, NULL,
                             root(tracer, "thread statics"));
    }
}

static void follow_handles(struct tracer *tracer, const struct handle_blocks *handles)
{
    VECTOR_FOR_EACH (block, &handles->all) {
        struct heap_range slots = {block->values,
                                   block->values + 1UL * HANDLES_PER_BLOCK * HEAP_WORD};
        if (block->kind != HANDLE_DEPENDENT)
            follow_range(
                tracer, slots, SLOT_EXACT,
                root(tracer, block->kind == HANDLE_PINNED ? "pinned handle" : "strong handle"));
    }
}

/* A value may lead to the key of another. */
static void run_with_dependents(struct tracer *tracer, const struct handle_blocks *handles)
{
    struct holder_link link = root(tracer, "dependent handle");
    tracer_run(tracer);
    for (int round = 0; round < DEPENDENT_ROUNDS; round++) {
        VECTOR_FOR_EACH (block, &handles->all)
            for (uint64_t at = 0; block->kind == HANDLE_DEPENDENT && !tracer->live.is_over &&
                                  at < 1UL * HANDLES_PER_BLOCK * HEAP_WORD;
                 at += HEAP_WORD)
                if (live_view_is_reached(tracer, block->keys + at))
                    live_view_follow(tracer, block->values + at, SLOT_EXACT, NULL, link);
        if (!tracer->next.entries.size)
            break;
        tracer_run(tracer);
    }
}

static void follow_finalizer_queues(struct tracer *tracer)
{
    const struct heap_reading *reading = tracer->reading;
    struct heap_range slots;
    for (uint64_t heap = 0;
         live_gc_finalizer_queue(&reading->gc, &reading->clr.memory, heap, &slots); heap++)
        follow_range(tracer, slots, SLOT_DOUBTFUL, root(tracer, "finalizer queue"));
}

static void follow_stacks(struct tracer *tracer, const struct id_map *threads)
{
    struct heap_query *query = tracer->reading->query;
    struct thread_stacks stacks = {0};
    query->find_stacks(query->context, &stacks);
    tracer->live.is_open = false; /* for the stacks as they are now */
    VECTOR_FOR_EACH (stack, &stacks.all) {
        SCOPED_BUFFER(name);
        if (!id_map_get(threads, stack->id) || thread_is_collector(stack->name))
            continue;
        query->answer.running_threads += !stack->end;
        buffer_printf(&name, "stack of thread %s", stack->name);
        follow_range(tracer, (struct heap_range){stack->start, stack->end}, SLOT_DOUBTFUL,
                     root(tracer, buffer_text(&name)));
    }
    VECTOR_FREE(&stacks.all);
}

void heap_find_holders(struct heap_reading *reading, const struct static_fields *statics)
{
    struct tracer tracer = {reading, .live.allowance = reading->query->most_words};
    struct handle_blocks handles = {0};
    struct id_map threads = {0};
    reading->done = 0;
    clr_add_threads(&reading->clr, &threads);
    if (!gc_handles_find(&reading->gc, &reading->clr.memory, &handles))
        reading->query->answer.gap = HOLDERS_NO_ROOTS;
    else if (!live_view_open(&tracer))
        reading->query->answer.gap = HOLDERS_MOVED;
    if (reading->query->answer.gap == HOLDERS_FOUND) {
        follow_statics(&tracer, statics);
        follow_singletons(&tracer);
        follow_thread_statics(&tracer, &threads);
        follow_handles(&tracer, &handles);
        run_with_dependents(&tracer, &handles);
        follow_finalizer_queues(&tracer);
        tracer_run(&tracer);
        follow_stacks(&tracer, &threads);
        run_with_dependents(&tracer, &handles);
        reading->query->answer.has_cut_roots = tracer.live.is_over;
    }
    id_map_free(&threads);
    VECTOR_FREE(&handles.all);
    tracer_free(&tracer);
}
