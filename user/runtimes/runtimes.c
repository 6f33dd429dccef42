#include "runtimes/runtimes.h"

#include "runtimes/coreclr/coreclr_plan.h"
#include "runtimes/mono/mono_plan.h"
#include "runtimes/native_aot/aot_plan.h"
#include "symbols/jit_logs.h"
#include "symbols/memory_names.h"

#define LOGS (1 << SOURCE_JITDUMP | 1 << SOURCE_PERF_MAP)
#define MONO_VM_UNSUPPORTED "dotprof does not support MonoVM; publish without UseMonoRuntime"

enum {
    FIRST_READABLE_CORECLR = 6,
    NEWEST_TESTED = 11,
};

static const char *check_coreclr(struct process *process, const struct module *module,
                                 uint64_t bias)
{
    struct clr clr = live_runtime_memory(process);
    return clr_open(&clr, &module->elf, bias);
}

static const char *check_mono(struct process *process, const struct module *module, uint64_t bias)
{
    struct mono_runtime mono = {.memory = live_runtime_memory(process)};
    return mono_open(&mono, &module->elf, bias);
}

static const char *check_mono_vm(struct process *process, const struct module *module,
                                 uint64_t bias)
{
    (void)process, (void)module, (void)bias;
    return MONO_VM_UNSUPPORTED;
}

static const char *check_native_aot(struct process *process, const struct module *module,
                                    uint64_t bias)
{
    (void)process, (void)bias;
    struct aot_image image;
    const char *problem = aot_image_open(&image, &module->elf);
    if (!problem && !aot_image_names_methods(&image))
        problem = "it was published with StackTraceSupport=false, so only its symbols name its "
                  "methods; keep its .dbg file beside it or on --symbol-path";
    aot_image_close(&image);
    return problem;
}

static const struct runtime runtimes[RUNTIME_KIND_COUNT] = {
    [RUNTIME_CORECLR] = {.name = "CoreCLR",
                         .version = dotnet_version,
                         .oldest_tested = FIRST_READABLE_CORECLR,
                         .newest_tested = NEWEST_TESTED,
                         .namer = &coreclr_namer,
                         .plan = coreclr_plan,
                         .check_names = check_coreclr,
                         .checked_source = SOURCE_MEMORY,
                         .sources =
                             1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE | 1 << SOURCE_R2RMAP | LOGS,
                         .no_perf_map = "it writes none; start it with DOTNET_PerfMapEnabled=3",
                         .no_jitdump = "it writes none; start it with DOTNET_PerfMapEnabled=2"},
    [RUNTIME_MONO] = {.name = "Mono",
                      .version = mono_version,
                      .namer = &mono_namer,
                      .plan = mono_plan,
                      .check_names = check_mono,
                      .checked_source = SOURCE_MEMORY,
                      .sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE | LOGS,
                      .no_perf_map = "it writes none; start it with MONO_ENV_OPTIONS=--jitmap or "
                                     "MONO_ENV_OPTIONS=--profile=dotprof",
                      .no_jitdump =
                          "it writes none; start it with --jitdump, if `mono --help` lists that"},
    [RUNTIME_MONO_VM] = {.name = "MonoVM",
                         .version = dotnet_version,
                         .namer = &mono_vm_namer,
                         .plan = mono_vm_plan,
                         .check_names = check_mono_vm,
                         .checked_source = SOURCE_MEMORY,
                         .sources = 1 << SOURCE_MEMORY},
    [RUNTIME_NATIVE_AOT] = {.name = "NativeAOT",
                            .version = dotnet_version,
                            .oldest_tested = 8,
                            .newest_tested = NEWEST_TESTED,
                            .namer = &native_aot_namer,
                            .plan = native_aot_plan,
                            .check_names = check_native_aot,
                            .checked_source = SOURCE_IMAGE,
                            .sources = 1 << SOURCE_IMAGE},
};

/* Its memory is not read, and its settings have their old prefix. */
static const struct runtime old_coreclr = {
    .name = "CoreCLR",
    .version = old_coreclr_version,
    .oldest_tested = 3,
    .newest_tested = 5,
    .namer = &old_coreclr_namer,
    .plan = coreclr_plan,
    .check_names = check_coreclr,
    .checked_source = SOURCE_MEMORY,
    .sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE | 1 << SOURCE_PERF_MAP,
    .no_perf_map = "it writes none; start it with COMPlus_PerfMapEnabled=1"};

static const struct runtime *runtime_in(const struct module *module)
{
    unsigned major = module->runtime == RUNTIME_CORECLR ? clr_major_version(&module->elf) : 0;
    return major && major < FIRST_READABLE_CORECLR ? &old_coreclr : &runtimes[module->runtime];
}

static bool is_usual_place(const struct mapping *mapping)
{
    struct span name = span_basename(mapping_path(mapping));
    return mapping->is_opened || span_is(name, "libcoreclr.so") ||
           span_starts_with(name, "libmono") ||
           !(span_contains(name, ".so") || span_ends_with(name, ".dll"));
}

static struct found_runtime find(struct modules *modules, struct process *process, bool is_quick)
{
    struct found_runtime found = {0};
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        const struct module *module =
            !is_quick || is_usual_place(mapping) ? modules_open(modules, process, mapping) : NULL;
        uint64_t bias;
        /* A process may load NativeAOT libraries beside its own runtime, which comes first. */
        if (module && module->runtime && mapping_elf_bias(mapping, &bias) &&
            (!found.module || module->runtime < found.module->runtime))
            found = (struct found_runtime){runtime_in(module), module, bias};
    }
    return found;
}

struct found_runtime runtime_find(struct modules *modules, struct process *process)
{
    return find(modules, process, false);
}

struct found_runtime runtime_find_quickly(struct modules *modules, struct process *process)
{
    return find(modules, process, true);
}

const char *runtime_version_problem(struct found_runtime found)
{
    const struct runtime *runtime = found.runtime;
    struct cursor version = cursor_over(runtime->version(&found.module->elf));
    uint64_t major = cursor_decimal(&version);
    if (!runtime->newest_tested ||
        (major >= runtime->oldest_tested && major <= runtime->newest_tested))
        return NULL;
    return major > runtime->newest_tested
               ? "it is newer than the versions that this dotprof was tested with, so names and "
                 "events may be missing; read a capture's notes, and try a newer dotprof"
               : "dotprof was not tested with it, so names and events may be missing; read a "
                 "capture's notes";
}

static bool writes_log(const struct process *process, enum name_source source)
{
    struct jit_logs logs;
    struct notes ignored = {0};
    jit_logs_init(&logs, source == SOURCE_PERF_MAP, source == SOURCE_JITDUMP);
    jit_logs_search(&logs, process, &ignored);
    bool is_found = logs.map.fd >= 0 || logs.dump.fd >= 0;
    jit_logs_close(&logs);
    notes_free(&ignored);
    return is_found;
}

const char *runtime_source_problem(struct found_runtime found, struct process *process,
                                   enum name_source source)
{
    const struct runtime *runtime = found.runtime;
    if (LOGS >> source & 1 && !writes_log(process, source))
        return source == SOURCE_PERF_MAP ? runtime->no_perf_map : runtime->no_jitdump;
    if (source != runtime->checked_source)
        return NULL;
    const char *problem = runtime->check_names(process, found.module, found.bias);
    return problem && process->memory_is_denied
               ? "its memory cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
               : problem;
}
