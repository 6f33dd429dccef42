/* Where CoreCLR's events can be probed. */
#include "base/clock.h"
#include "formats/machine_code/functions.h"
#include "process/mapped_files.h"
#include "process/procfs.h"
#include "runtimes/coreclr/clr_layout.h"
#include "runtimes/coreclr/coreclr.h"
#include "runtimes/coreclr/entries/jit_entry.h"
#include "runtimes/coreclr/event_pipe.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/gc/gc_functions.h"
#include "runtimes/gc/heap_plan.h"

#define NO_TRACEPOINT(name)                                                                        \
    "its runtime has no " name " tracepoint that dotprof recognises; Microsoft's builds do"
#define LONGEST_START_UP (500 * MILLISECOND)
#define ONLY_LARGE "only large and pinned objects are followed"
#define USE_HEAP "; `dotprof heap -d 30s` shows all that grows"
#define NO_HEAP "dotprof does not recognise its GC's heap interface"

/* Allowances, in nanoseconds, for the runtime's work on an event that a session has turned on. */
enum {
    TICK_COST = 2000,
    EXCEPTION_COST = 2000,
    CONTENTION_COST = 500,
    STACK_WALK_COST = 4000, /* up to .NET 8, which walks the stack for every session */
};

enum {
    FIRST_SIZED_TICK_VERSION = 6,
    FIRST_REGION_MAP_VERSION = 8,
    FIRST_STACKLESS_VERSION = 9,
    FIRST_SILENT_RETHROW_VERSION = 9,
};

struct findings {
    struct tracepoints tracepoints;
    struct gc_heaps heaps;
    uint64_t exception_counter;
    uint64_t raise; /* the function that hears of every exception, and calls the event's writer */
    uint64_t jit_entry, weak_scan;
    bool is_standalone_gc, walks_stacks, has_sizeless_ticks, has_silent_rethrows, hides_methods;
    bool lacks_region_map;
};

/* A mapped file with the runtime or a GC in it. */
struct part {
    const struct module *module;
    const struct findings *found;
    uint64_t bias;
};

static void find_in_runtime(const struct code_file *file, struct findings *found)
{
    tracepoints_find(file->elf, &found->tracepoints);
    if (!memcmp(&found->tracepoints, &(struct tracepoints){0}, sizeof(found->tracepoints)))
        event_pipe_find_writers(file, &found->tracepoints);
    found->weak_scan = gc_functions_find_weak_scan(file);
    found->exception_counter = exception_counter_find(file);
    unsigned major = clr_major_version(file->elf);
    found->walks_stacks = major && major < FIRST_STACKLESS_VERSION;
    found->has_sizeless_ticks = major && major < FIRST_SIZED_TICK_VERSION;
    found->hides_methods = major && major < FIRST_READABLE;
    found->lacks_region_map = major && major < FIRST_REGION_MAP_VERSION;
    found->has_silent_rethrows = !major || major >= FIRST_SILENT_RETHROW_VERSION;
    uint64_t writer = found->tracepoints.functions[TRACEPOINT_EXCEPTION];
    if (found->has_silent_rethrows && writer)
        found->raise =
            functions_find_only_user(file->elf, &file->functions, writer, REFERENCE_CALL);
}

static void find(const struct module *module, void *findings)
{
    struct findings *found = findings;
    struct code_file file;
    bool is_runtime = coreclr_is_in(module);
    bool has_jit =
        is_runtime ? jit_is_in(&module->elf) : elf_image_export(&module->elf, "getJit") != 0;
    found->is_standalone_gc = coreclr_is_standalone_gc(module);
    if (!(is_runtime || has_jit || found->is_standalone_gc) || !code_file_open(&file, &module->elf))
        return;
    const struct fde *entry = has_jit ? jit_entry_find(&file) : NULL;
    found->jit_entry = entry ? entry->start : 0;
    if (is_runtime || found->is_standalone_gc)
        gc_heaps_find(&file, &found->heaps);
    if (is_runtime)
        find_in_runtime(&file, found);
    code_file_close(&file);
}

const struct module_data_kind coreclr_findings = {sizeof(struct findings), find, NULL};

/* A standalone GC takes the place of the runtime's own. */
static void find_parts(const struct planning *planning, struct process *process,
                       struct part *runtime, struct part *gc, struct part *jit)
{
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        struct part part = {0};
        if (!mapping_is_file(mapping) || span_ends_with(mapping_path(mapping), ".dll") ||
            !(part.module = modules_open(planning->modules, process, mapping)) ||
            !mapping_elf_bias(mapping, &part.bias) ||
            !(part.found = module_data(part.module, &coreclr_findings)))
            continue;
        if (coreclr_is_in(part.module) && !runtime->module)
            *runtime = part;
        if (part.found->is_standalone_gc)
            *gc = part;
        if (part.found->jit_entry && !jit->module)
            *jit = part;
    }
    if (!gc->module)
        *gc = *runtime;
}

static bool has(const struct part *runtime, enum tracepoint tracepoint)
{
    return runtime->found->tracepoints.functions[tracepoint];
}

static void add(struct plan *plan, enum probe_kind kind, const struct part *runtime,
                enum tracepoint tracepoint)
{
    plan_add_site(plan, (struct probe_site){kind, runtime->module,
                                            runtime->found->tracepoints.functions[tracepoint], 0});
}

static void plan_gcs(struct plan *plan, const struct part *runtime, bool is_passive)
{
    struct event_plan *gc = &plan->events[EVENT_GC];
    bool has_pauses = has(runtime, TRACEPOINT_SUSPEND) && has(runtime, TRACEPOINT_RESTART);
    if (gc->sites.count) {
        gc->problem =
            has_pauses ? NULL : "they lack their pauses: " NO_TRACEPOINT("GCSuspendEEBegin_V1");
    } else if (!has(runtime, TRACEPOINT_GC_TRIGGERED) || !has(runtime, TRACEPOINT_GC_START) ||
               !has_pauses) {
        gc->problem = NO_HEAP ", and " NO_TRACEPOINT("GCTriggered");
        return;
    } else if (is_passive) {
        gc->problem = "only their pauses are recorded: " NO_HEAP
                      "; allow an EventPipe session by leaving out --passive";
    } else {
        gc->problem = "they come from an EventPipe session: " NO_HEAP;
        gc->gate = IPC_GATE_GC;
        add(plan, PROBE_GC_TRIGGERED, runtime, TRACEPOINT_GC_TRIGGERED);
        add(plan, PROBE_GC_START, runtime, TRACEPOINT_GC_START);
    }
    if (has_pauses) {
        add(plan, PROBE_GC_SUSPEND, runtime, TRACEPOINT_SUSPEND);
        add(plan, PROBE_GC_RESTART, runtime, TRACEPOINT_RESTART);
    }
}

/*
 * AllocationSampled's keyword silences AllocationTick for every session. So exactly one of the two
 * fires whoever has asked for which, and dotprof does not ask for it unless told to.
 */
static void plan_allocations(struct plan *plan, const struct part *runtime, bool prefers_sampled)
{
    struct event_plan *alloc = &plan->events[EVENT_ALLOC];
    if (has(runtime, TRACEPOINT_ALLOCATION_TICK)) {
        add(plan, PROBE_ALLOCATION_TICK, runtime, TRACEPOINT_ALLOCATION_TICK);
    } else if (runtime->found->has_sizeless_ticks && has(runtime, TRACEPOINT_ALLOCATION_TICK_V3)) {
        add(plan, PROBE_SIZELESS_TICK, runtime, TRACEPOINT_ALLOCATION_TICK_V3);
        alloc->problem = "they count bytes but no objects, since the runtime tells an object's "
                         "size only from .NET 6; use alloc_space";
    } else {
        alloc->problem = NO_TRACEPOINT("GCAllocationTick_V4");
        return;
    }
    add(plan, PROBE_ALLOCATION_SAMPLED, runtime, TRACEPOINT_ALLOCATION_SAMPLED);
    alloc->gate = prefers_sampled && has(runtime, TRACEPOINT_ALLOCATION_SAMPLED)
                      ? IPC_GATE_ALLOCATION_SAMPLES
                      : IPC_GATE_ALLOCATION_TICKS;
    alloc->runtime_cost = TICK_COST;
}

static void plan_live(struct plan *plan, const struct part *runtime, const struct part *gc)
{
    struct event_plan *live = &plan->events[EVENT_LIVE];
    const struct event_plan *alloc = &plan->events[EVENT_ALLOC];
    if (runtime->found->hides_methods) {
        live->problem = "dotprof follows them only from .NET 6; use the events alloc and loh";
        return;
    }
    if (!runtime->found->weak_scan || !plan->events[EVENT_LOH].sites.count) {
        live->problem = "dotprof does not recognise the functions of its GC" USE_HEAP;
        return;
    }
    plan_add_site(
        plan, (struct probe_site){PROBE_WEAK_SCAN, runtime->module, runtime->found->weak_scan, 0});
    heap_plan_add_live(plan, gc->module, gc->bias, &gc->found->heaps);
    if (runtime->found->lacks_region_map || !has(runtime, TRACEPOINT_ALLOCATION_TICK)) {
        live->problem = ONLY_LARGE ": small ones need Microsoft's .NET 8 or later" USE_HEAP;
        return;
    }
    add(plan, PROBE_LIVE_TICK, runtime, TRACEPOINT_ALLOCATION_TICK);
    add(plan, PROBE_LIVE_SAMPLED, runtime, TRACEPOINT_ALLOCATION_SAMPLED);
    live->gate = alloc->gate;
    live->runtime_cost = alloc->runtime_cost;
    live->without_session = ONLY_LARGE ", and no small ones";
}

static void plan_exceptions(struct plan *plan, const struct part *runtime)
{
    struct event_plan *exceptions = &plan->events[EVENT_EXCEPTIONS];
    add(plan, PROBE_THROW, runtime, TRACEPOINT_EXCEPTION);
    exceptions->gate = IPC_GATE_EXCEPTIONS;
    exceptions->runtime_cost = EXCEPTION_COST;
    exceptions->problem = exceptions->sites.count ? NULL : NO_TRACEPOINT("ExceptionThrown_V1");
    const struct findings *found = runtime->found;
    if (found->raise) {
        plan_add_site(plan, (struct probe_site){PROBE_RETHROW, runtime->module, found->raise, 0});
        exceptions->runtime_cost /= 2; /* a throw hits both probes */
    } else if (found->has_silent_rethrows && exceptions->sites.count) {
        exceptions->problem = "they leave out `throw;`, which dotprof cannot find in this runtime";
        return; /* the runtime's counter has them */
    }
    if (found->exception_counter)
        plan_add_counter(plan, EVENT_EXCEPTIONS,
                         (struct counter_place){.address = runtime->bias + found->exception_counter,
                                                .size = sizeof(uint32_t)});
}

static void plan_contention(struct plan *plan, const struct part *runtime)
{
    struct event_plan *contention = &plan->events[EVENT_CONTENTION];
    enum tracepoint start = has(runtime, TRACEPOINT_CONTENTION_START_V2)
                                ? TRACEPOINT_CONTENTION_START_V2
                                : TRACEPOINT_CONTENTION_START_V1;
    if (!has(runtime, start) || !has(runtime, TRACEPOINT_CONTENTION_STOP)) {
        contention->problem = NO_TRACEPOINT("ContentionStart");
        return;
    }
    add(plan, start == TRACEPOINT_CONTENTION_START_V2 ? PROBE_LOCK_WAIT : PROBE_WAIT_BEGIN, runtime,
        start);
    add(plan, PROBE_WAIT_END, runtime, TRACEPOINT_CONTENTION_STOP);
    contention->gate = IPC_GATE_CONTENTION;
    contention->runtime_cost = CONTENTION_COST;
}

static void plan_compilations(struct plan *plan, const struct part *runtime, const struct part *jit)
{
    if (runtime->found->hides_methods)
        plan->events[EVENT_JIT].problem =
            "dotprof reads them only from .NET 6; the CPU samples still show the JIT's time";
    else if (jit->module)
        plan_add_site(plan,
                      (struct probe_site){PROBE_COMPILE, jit->module, jit->found->jit_entry, 0});
    else
        plan->events[EVENT_JIT].problem = "it has loaded no JIT that dotprof recognises; the CPU "
                                          "samples still show the JIT's time";
}

static bool maps_an_application(const struct process *process)
{
    SCOPED_BUFFER(maps);
    procfs_read(process->directory, "maps", &maps);
    for (struct cursor lines = cursor_over(buffer_span(&maps)); cursor_left(&lines);) {
        struct span line = cursor_line(&lines);
        if (span_ends_with(line, ".dll") && !span_ends_with(line, "/System.Private.CoreLib.dll"))
            return true;
    }
    return false;
}

/*
 * Commands that arrive during start-up have crashed runtimes. It is over once a second assembly
 * is loaded. A single-file application maps none by name, so the age of a thread of the runtime
 * has to tell: the process itself may be much older.
 */
static bool has_started(const struct process *process)
{
    return maps_an_application(process) ||
           procfs_thread_age(process->directory, FINALIZER_THREAD) > LONGEST_START_UP;
}

void coreclr_plan(const struct planning *planning, struct process *process, struct plan *plan)
{
    struct part runtime = {0}, gc = {0}, jit = {0};
    find_parts(planning, process, &runtime, &gc, &jit);
    if (!runtime.module)
        return;
    plan->has_started = has_started;
    heap_plan_add(plan, gc.module, gc.bias, &gc.found->heaps);
    if (!plan->events[EVENT_LOH].sites.count)
        plan->events[EVENT_LOH].problem = NO_HEAP "; the event alloc gives estimates of them";
    plan_gcs(plan, &runtime, planning->is_passive);
    plan_allocations(plan, &runtime, planning->prefers_sampled);
    plan_live(plan, &runtime, &gc);
    plan_exceptions(plan, &runtime);
    plan_contention(plan, &runtime);
    plan_compilations(plan, &runtime, &jit);
    for (int i = 0; i < EVENT_COUNT; i++)
        if (plan->events[i].runtime_cost && runtime.found->walks_stacks)
            plan->events[i].runtime_cost += STACK_WALK_COST;
}
