#include "runtimes/coreclr/heap/heap.h"

#include "runtimes/coreclr/clr_heap.h"
#include "runtimes/coreclr/heap/heap_reading.h"
#include "runtimes/coreclr/live_runtime.h"

#define REMEDY "try a newer dotprof"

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
    if (!heap_keep_best_try(&reading, &statics, heap_try_once))
        query->answer.problem =
            "its heap is not as dotprof expects, or has over 65,536 regions; " REMEDY;
    if (!query->answer.problem && !reading.is_stopped)
        heap_rows_write(&reading, names->context->model);
    VECTOR_FREE(&statics.all);
    heap_reading_free(&reading);
}
