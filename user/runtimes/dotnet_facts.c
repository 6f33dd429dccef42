#include "runtimes/dotnet_facts.h"

#include "process/mapped_files.h"
#include "process/procfs.h"

#include <stdio.h>

const char *dotnet_deployment(struct modules *modules, struct process *process, struct span path)
{
    if (!span_contains(span_basename(path), ".so"))
        return "self-contained, single file";
    if (!span_contains(path, "/shared/Microsoft.NETCore.App/"))
        return "self-contained";
    VECTOR_FOR_EACH (mapping, &process->code.mappings)
        if (span_equals(mapping_path(mapping), process_program_path(process)) &&
            modules_open(modules, process, mapping) && images_bundle(mapping->module)->files.count)
            return "framework-dependent, single file";
    return "framework-dependent";
}

void dotnet_describe_gc(struct modules *modules, struct process *process,
                        struct runtime_facts *facts)
{
    facts->gc_mode =
        procfs_has_thread(process->directory, ".NET Server GC") ? "server" : "workstation";
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        const struct module *module = modules_open(modules, process, mapping);
        if (module && module->is_elf && !module->kind->runtime &&
            elf_image_export(&module->elf, "GC_Initialize"))
            snprintf(facts->standalone_gc, sizeof(facts->standalone_gc), "%.*s",
                     SPAN_ARGS(span_basename(mapping_path(mapping))));
    }
}
