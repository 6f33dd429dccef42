/* Where Mono's events can be probed: in dotprof's profiler module, and one exported function. */
#include "process/mapped_files.h"
#include "runtimes/mono/module/interface.h"
#include "runtimes/mono/mono.h"

#define RESTART_WITH(option)                                                                       \
    "restart it with MONO_ENV_OPTIONS=" option ", and with " MONO_MODULE_FILE                      \
    " in /usr/lib or on LD_LIBRARY_PATH"
#define NO_MODULE(option) "Mono reports them only to dotprof's module; " RESTART_WITH(option)

static const struct {
    enum probe_kind kind;
    const char *function;
} probe_points[] = {
    {PROBE_GC_SUSPEND, "dotprof_gc_suspend"},     {PROBE_GC_HERE, "dotprof_gc_start"},
    {PROBE_GC_RESTART, "dotprof_gc_restart"},     {PROBE_ALLOCATION, "dotprof_allocation"},
    {PROBE_LARGE_OBJECT, "dotprof_large_object"}, {PROBE_THROW_HANDLE, "dotprof_exception"},
    {PROBE_WAIT_BEGIN, "dotprof_wait_begin"},     {PROBE_WAIT_END, "dotprof_wait_end"},
};

struct parts {
    const struct module *runtime, *profiler;
    uint64_t profiler_bias;
};

static struct parts find_parts(struct modules *modules, struct process *process)
{
    struct parts parts = {0};
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        if (span_starts_with(span_basename(mapping_path(mapping)), MONO_MODULE_FILE) &&
            modules_open(modules, process, mapping) &&
            mapping_elf_bias(mapping, &parts.profiler_bias))
            parts.profiler = mapping->module;
        if (mapping->module && mono_is_in(mapping->module))
            parts.runtime = mapping->module;
    }
    return parts;
}

static bool reports_allocations(struct process *process, const struct parts *parts)
{
    uint64_t flag = elf_image_export(&parts->profiler->elf, "dotprof_reports_allocations");
    uint8_t is_set = false;
    /* If that cannot be read, the probes are harmless. */
    return !process_read(process, parts->profiler_bias + flag, &is_set, sizeof(is_set)) || is_set;
}

static void add_site(struct plan *plan, enum probe_kind kind, const struct module *module,
                     const char *function)
{
    plan_add_site(plan,
                  (struct probe_site){kind, module, elf_image_export(&module->elf, function), 0});
}

void mono_plan(const struct planning *planning, struct process *process, struct plan *plan)
{
    struct parts parts = find_parts(planning->modules, process);
    struct event_plan *events = plan->events;
    if (!parts.runtime)
        return;
    events[EVENT_JIT].problem =
        "dotprof reads them only from CoreCLR; the CPU samples still show the JIT's time";
    events[EVENT_LIVE].problem = "dotprof follows them only in CoreCLR; use the event alloc";
    add_site(plan, parts.profiler ? PROBE_GC_INDUCING : PROBE_GC_INDUCED, parts.runtime,
             "mono_gc_collect");
    if (!parts.profiler) {
        events[EVENT_GC].problem =
            "only induced ones are recorded, without their pauses; for all, " RESTART_WITH(
                "--profile=dotprof");
        events[EVENT_ALLOC].problem = events[EVENT_LOH].problem =
            NO_MODULE("--profile=dotprof:alloc");
        events[EVENT_EXCEPTIONS].problem = events[EVENT_CONTENTION].problem =
            NO_MODULE("--profile=dotprof");
        return;
    }
    bool has_allocations = reports_allocations(process, &parts);
    for (size_t i = 0; i < COUNT_OF(probe_points); i++) {
        enum event_kind event = probe_event(probe_points[i].kind);
        if (has_allocations || (event != EVENT_ALLOC && event != EVENT_LOH))
            add_site(plan, probe_points[i].kind, parts.profiler, probe_points[i].function);
        else
            events[event].problem = "dotprof's module was loaded without the option alloc; restart "
                                    "the process with --profile=dotprof:alloc";
    }
}

void mono_vm_plan(const struct planning *planning, struct process *process, struct plan *plan)
{
    (void)planning;
    (void)process;
    for (int event = 0; event < EVENT_COUNT; event++)
        if (PROBED_EVENTS >> event & 1)
            plan->events[event].problem =
                "dotprof does not support MonoVM; start it with "
                "MONO_DIAGNOSTICS=--diagnostic-mono-profiler=enable, and give dotnet-trace the "
                "provider Microsoft-DotNETRuntimeMonoProfiler";
}
