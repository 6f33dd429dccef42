#include "runtimes/coreclr/heap/heap.h"

#include "runtimes/coreclr/clr_heap.h"
#include "runtimes/coreclr/heap/heap_reading.h"
#include "runtimes/coreclr/live_runtime.h"

#define REMEDY "try a newer dotprof"

enum {
    HOLDER_TRIES = 3,
    OBJECTS_PER_LOST_REFERENCE = 100,
};

static const char *open_gc(const struct process *process, const struct clr *clr, struct live_gc *gc)
{
    return clr_find_gc(clr, gc) && coreclr_find_gc_variables(process, gc) &&
                   live_gc_has_counters(gc)
               ? NULL
               : "its GC has not started, or dotprof does not recognise it; " REMEDY;
}

const char *coreclr_check_heap(struct process *process, struct mapped_module file)
{
    struct clr clr = {.memory = remote_memory_of(process)};
    const char *problem = clr_open(&clr, &file.module->elf, file.bias);
    return problem ? problem : open_gc(process, &clr, &(struct live_gc){0});
}

static bool lost_many_references(const struct heap_reading *reading)
{
    uint64_t objects = 0;
    VECTOR_FOR_EACH (type, &reading->types.all)
        for (size_t i = 0; i < COUNT_OF((*type)->counted); i++)
            objects += (uint64_t)(*type)->counted[i].objects;
    return reading->query->answer.lost_references > objects / OBJECTS_PER_LOST_REFERENCE;
}

/* The GCs that break off references also make their owners older, so a new try does better. */
static bool read_with_holders(struct heap_reading *reading, const struct static_fields *statics)
{
    struct heap_answer *answer = &reading->query->answer;
    for (int i = 0; i < HOLDER_TRIES; i++) {
        if (!heap_census_take(reading))
            return false;
        if (answer->gap == HOLDERS_FOUND)
            heap_find_holders(reading, statics);
        answer->lost_many = answer->gap == HOLDERS_FOUND && lost_many_references(reading);
        if (!answer->lost_many || reading->is_stopped)
            break;
    }
    return true;
}

void coreclr_read_heap(struct process_names *names, struct heap_query *query)
{
    const struct live_runtime *runtime = live_runtime_open(names);
    struct static_fields statics = {0};
    if (!runtime) {
        query->answer.problem = names->problem ? names->problem : "its runtime could not be read";
        return;
    }
    struct heap_reading reading = {.clr = runtime->clr, .query = query};
    if ((query->answer.problem = open_gc(names->process, &reading.clr, &reading.gc)))
        return;
    statics_find(&reading, &statics);
    if (!read_with_holders(&reading, &statics))
        query->answer.problem =
            "its heap is not as dotprof expects, or has over 65,536 regions; " REMEDY;
    if (!query->answer.problem && !reading.is_stopped)
        heap_rows_write(&reading, names->context->model);
    VECTOR_FREE(&statics.all);
    heap_reading_free(&reading);
}
