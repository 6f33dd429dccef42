#include "runtimes/mono/mono.h"

#include "runtimes/dotnet_facts.h"
#include "runtimes/dotnet_host.h"
#include "runtimes/gc/gc_functions.h"
#include "runtimes/mono/mono_aot.h"
#include "runtimes/mono/mono_code.h"
#include "runtimes/mono/mono_functions.h"
#include "runtimes/mono/mono_launch.h"

static void describe(struct modules *modules, struct process *process, struct span path,
                     struct runtime_facts *facts)
{
    (void)modules, (void)process;
    facts->gc_mode = "sgen";
    facts->deployment = span_contains(span_basename(path), ".so") ? "embedded" : "run by mono";
}

static const char *check_names(struct process *process, struct mapped_module file)
{
    struct mono_runtime mono;
    return mono_open(&mono, remote_memory_of(process), &file.module->elf, file.bias);
}

static const struct runtime mono = {
    .name = "Mono",
    .version = mono_version,
    .namer = &mono_namer,
    .plan = mono_plan,
    .describe = describe,
    .check_names = check_names,
    .checked_source = SOURCE_MEMORY,
    .sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE | LOG_SOURCES,
    .no_perf_map = "it writes none; start it with MONO_ENV_OPTIONS=--jitmap or "
                   "MONO_ENV_OPTIONS=--profile=dotprof",
    .no_jitdump = "it writes none; start it with --jitdump, if `mono --help` lists that",
};

static void describe_vm(struct modules *modules, struct process *process, struct span path,
                        struct runtime_facts *facts)
{
    facts->gc_mode = "sgen";
    facts->deployment = dotnet_deployment(modules, process, path);
}

static const char *check_vm_names(struct process *process, struct mapped_module file)
{
    (void)process, (void)file;
    return "dotprof does not support MonoVM; publish without UseMonoRuntime";
}

/* Its file is named libcoreclr.so. */
static const struct runtime mono_vm = {
    .name = "MonoVM",
    .version = dotnet_version,
    .namer = &mono_vm_namer,
    .plan = mono_vm_plan,
    .describe = describe_vm,
    .check_names = check_vm_names,
    .checked_source = SOURCE_MEMORY,
    .sources = 1 << SOURCE_MEMORY,
};

static const struct file_namer file_namer = {.add_landmarks = mono_functions_add};
static const struct file_namer vm_file_namer = {.add_landmarks = gc_functions_add};
static const struct module_kind kind = {&mono, &file_namer, .has_frameless_jit = true};
static const struct module_kind vm_kind = {.runtime = &mono_vm, .namer = &vm_file_namer};
static const struct module_kind image_kind = {.namer = &mono_image_namer,
                                              .breaks_c_conventions = true};

bool mono_is_in(const struct module *module)
{
    return module->kind == &kind;
}

static const struct module_kind *classify(const struct elf_image *file)
{
    if (elf_image_export(file, "mono_get_root_domain"))
        return elf_image_export(file, "coreclr_initialize") ? &vm_kind : &kind;
    return mono_aot_is_image(file) ? &image_kind : NULL;
}

const struct runtime_family mono_family = {
    .classify = classify,
    .library = "libmono",
    .thread_name = "SGen worker",
    .is_launcher = mono_is_launcher,
    .application_name = mono_application_name,
    .prepare_launch = mono_launch_prepare,
};
