#include "runtimes/coreclr/coreclr.h"

#include "runtimes/coreclr/clr.h"
#include "runtimes/coreclr/entries/entry_points.h"
#include "runtimes/coreclr/entries/jit_entry.h"
#include "runtimes/coreclr/heap/heap.h"
#include "runtimes/coreclr/live_runtime.h"
#include "runtimes/dotnet_facts.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/gc/gc_extent.h"
#include "runtimes/gc/gc_functions.h"
#include "runtimes/gc/gc_layout.h"

static void describe(struct modules *modules, struct process *process, struct span path,
                     struct runtime_facts *facts)
{
    facts->deployment = dotnet_deployment(modules, process, path);
    dotnet_describe_gc(modules, process, facts);
}

static const char *check_names(struct process *process, struct mapped_module file)
{
    struct clr clr = {.memory = remote_memory_of(process)};
    return clr_open(&clr, &file.module->elf, file.bias);
}

static enum pool_reading read_pool(struct process_names *names, struct pool_state *pool)
{
    struct live_runtime *runtime = live_runtime_open(names);
    return runtime ? clr_pool_read(&runtime->pool, &runtime->clr, pool) : POOL_UNUSED;
}

static bool read_lock_waits(struct process_names *names, struct lock_wait *waits, size_t count,
                            int64_t deadline)
{
    struct live_runtime *runtime = live_runtime_open(names);
    return !runtime || clr_read_lock_waits(&runtime->clr, waits, count, deadline);
}

static bool read_heap_extent(struct process_names *names, struct heap_extent *extent)
{
    struct live_runtime *runtime = live_runtime_open(names);
    const struct live_gc *gc = runtime ? live_runtime_gc(runtime) : NULL;
    return gc && gc_extent_read(gc, &runtime->clr.memory, extent);
}

static bool read_heap_layout(struct process_names *names, struct heap_layout *layout)
{
    struct live_runtime *runtime = live_runtime_open(names);
    const struct live_gc *found = runtime ? live_runtime_gc(runtime) : NULL;
    struct live_gc gc = found ? *found : (struct live_gc){0};
    return found && coreclr_find_gc_variables(names->process, &gc) &&
           gc_layout_read(&gc, &runtime->clr.memory, layout);
}

static const struct runtime coreclr = {
    .name = "CoreCLR",
    .version = dotnet_version,
    .oldest_tested = FIRST_READABLE,
    .newest_tested = NEWEST_TESTED_DOTNET,
    .lasting_thread = FINALIZER_THREAD,
    .namer = &coreclr_namer,
    .read_lock_waits = read_lock_waits,
    .read_pool = read_pool,
    .read_heap_extent = read_heap_extent,
    .read_heap_layout = read_heap_layout,
    .check_heap = coreclr_check_heap,
    .read_heap = coreclr_read_heap,
    .plan = coreclr_plan,
    .findings = &coreclr_findings,
    .describe = describe,
    .check_names = check_names,
    .checked_source = SOURCE_MEMORY,
    .sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE | 1 << SOURCE_R2RMAP | LOG_SOURCES,
    .no_perf_map = "it writes none; start it with DOTNET_PerfMapEnabled=3",
    .no_jitdump = "it writes none; start it with DOTNET_PerfMapEnabled=2",
};

/* .NET Core's files continue the numbers of .NET Framework. */
static struct span old_version(const struct elf_image *file)
{
    if (clr_major_version(file) == FIRST_DOTNET)
        return span_from("5.0");
    return span_from(span_contains(file->bytes, "@(#)Version 4.700.") ? "3.x" : "");
}

/* Its memory is not read, and its settings have their old prefix. */
static const struct runtime old_coreclr = {
    .name = "CoreCLR",
    .version = old_version,
    .oldest_tested = 3,
    .newest_tested = 5,
    .lasting_thread = FINALIZER_THREAD,
    .namer = &old_coreclr_namer,
    .plan = coreclr_plan,
    .findings = &coreclr_findings,
    .describe = describe,
    .check_names = check_names,
    .checked_source = SOURCE_MEMORY,
    .sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE | 1 << SOURCE_PERF_MAP,
    .no_perf_map = "it writes none; start it with COMPlus_PerfMapEnabled=1",
};

static const struct file_namer file_namer = {.add_landmarks = gc_functions_add,
                                             .companion_name = JIT_LIBRARY,
                                             .add_entries = entry_points_add};
static const struct file_namer jit_namer = {.add_landmarks = entry_points_add_jit};
static const struct module_kind jit_kind = {.namer = &jit_namer};
static const struct module_kind kind = {&coreclr, &file_namer, .hijacks = true};
static const struct module_kind old_kind = {&old_coreclr, &file_namer, .hijacks = true};

bool coreclr_is_in(const struct module *module)
{
    return module->kind == &kind || module->kind == &old_kind;
}

bool coreclr_is_standalone_gc(const struct module *module)
{
    return module->is_elf && !coreclr_is_in(module) &&
           elf_image_export(&module->elf, "GC_Initialize");
}

/* .NET Core 3.1 has no g_dacTable, and MonoVM has the same entry point. */
static const struct module_kind *classify(const struct elf_image *file)
{
    if (!elf_image_export(file, "g_dacTable") && (!elf_image_export(file, "coreclr_initialize") ||
                                                  elf_image_export(file, "mono_get_root_domain")))
        return elf_image_export(file, "getJit") ? &jit_kind : NULL;
    unsigned major = clr_major_version(file);
    return major && major < FIRST_READABLE ? &old_kind : &kind;
}

static bool is_launcher(struct span program)
{
    return span_is(program, "dotnet");
}

const struct runtime_family coreclr_family = {
    .classify = classify,
    .library = "libcoreclr.so",
    .thread_name = FINALIZER_THREAD,
    .is_launcher = is_launcher,
    .application_name = dotnet_application_name,
    .add_likely_files = coreclr_add_likely_files,
};
