/* A .NET process that a tool reads, with no BPF. */
#pragma once

#include "process/mapped_files.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "symbols/symbolizer.h"

/* It starts zeroed, and is never freed. */
struct live_process {
    struct model model;
    struct notes notes;
    struct workers workers;
    struct modules modules;
    struct symbol_options options;
    struct symbolizer symbolizer;
    struct process process;
    struct process_names names;
};

static inline bool live_process_open(struct live_process *live, const char *pid)
{
    SCOPED_BUFFER(maps);
    struct process *process = &live->process;
    live->options.sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE;
    modules_init(&live->modules, &live->notes, runtimes_classify, &live->workers);
    if (!workers_open(&live->workers) ||
        !symbolizer_init(&live->symbolizer, &live->options, &live->modules, &live->model, NULL))
        return false;
    process_init(process, (int)strtol(pid, NULL, 10));
    if (!process_open(process) || !procfs_read(process->directory, "maps", &maps) ||
        !address_space_read(&process->code, buffer_span(&maps), true, &live->modules.paths))
        return false;
    VECTOR_FOR_EACH (mapping, &process->code.mappings)
        modules_open(&live->modules, process, mapping);
    const struct runtime *runtime = runtime_find(&live->modules, process).runtime;
    process_names_init(&live->names, &live->symbolizer.context, &live->symbolizer.images, process);
    process_names_set_namer(&live->names, runtime ? runtime->namer : NULL);
    return runtime;
}
