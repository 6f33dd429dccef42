#include "capture/runtime.h"

#include "mono/mono_code.h"
#include "native_aot/aot_image.h"

static void add_mono_version(const struct elf_image *file, struct buffer *out)
{
    buffer_add(out, mono_version(file));
}

static void add_native_aot_version(const struct elf_image *file, struct buffer *out)
{
    buffer_add(out, aot_version(file));
}

static const struct runtime runtimes[RUNTIME_KIND_COUNT] = {
    [RUNTIME_CORECLR] = {"CoreCLR", NULL, &coreclr_namer, NULL},
    [RUNTIME_MONO] = {"Mono", add_mono_version, &mono_namer, NULL},
    [RUNTIME_MONO_VM] = {"MonoVM", add_mono_version, &mono_vm_namer, NULL},
    [RUNTIME_NATIVE_AOT] = {"NativeAOT", add_native_aot_version, &native_aot_namer, NULL},
};

/* On a whole host, opening every library of every process would take too long. */
static bool may_hold_runtime(const struct mapping *mapping)
{
    struct span name = span_basename(mapping_path(mapping));
    return mapping->is_opened || span_is(name, "libcoreclr.so") ||
           span_starts_with(name, "libmono") ||
           !(span_contains(name, ".so") || span_ends_with(name, ".dll"));
}

struct found_runtime runtime_find(struct modules *modules, struct process *process)
{
    struct found_runtime found = {0};
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        const struct module *module =
            may_hold_runtime(mapping) ? modules_open(modules, process, mapping) : NULL;
        /* A process may load NativeAOT libraries beside its own runtime, which comes first. */
        if (module && module->runtime && (!found.module || module->runtime < found.module->runtime))
            found = (struct found_runtime){&runtimes[module->runtime], module};
    }
    return found;
}
