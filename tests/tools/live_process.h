/* A process that a test or a tool reads, with no BPF. */
#pragma once

#include "process/mapped_files.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "symbols/symbolizer.h"

/* It starts zeroed. */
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

static inline bool live_process_read_code(struct live_process *live)
{
    SCOPED_BUFFER(maps);
    address_space_free(&live->process.code);
    return procfs_read(live->process.directory, "maps", &maps) &&
           address_space_read(&live->process.code, buffer_span(&maps), true, &live->modules.paths);
}

static inline bool live_process_open(struct live_process *live, int pid,
                                     module_classifier *classify)
{
    modules_init(&live->modules, &live->notes, classify, &live->workers);
    process_init(&live->process, pid);
    if (!workers_open(&live->workers) ||
        !symbolizer_init(&live->symbolizer, &live->options, &live->modules, &live->model, NULL) ||
        !process_open(&live->process) || !live_process_read_code(live))
        return false;
    process_names_init(&live->names, &live->symbolizer.context, &live->symbolizer.images,
                       &live->process);
    return true;
}

/* With names from its memory and its images. False if it has no runtime. */
static inline bool live_process_open_managed(struct live_process *live, const char *pid)
{
    live->options.sources = 1 << SOURCE_MEMORY | 1 << SOURCE_IMAGE;
    if (!live_process_open(live, (int)strtol(pid, NULL, 10), runtimes_classify))
        return false;
    VECTOR_FOR_EACH (mapping, &live->process.code.mappings)
        modules_open(&live->modules, &live->process, mapping);
    const struct runtime *runtime = runtime_find(&live->modules, &live->process).runtime;
    process_names_set_namer(&live->names, runtime ? runtime->namer : NULL);
    return runtime;
}

/* Waits until the frames that were located have their names. */
static inline void live_process_resolve(struct live_process *live)
{
    for (symbolizer_resolve(&live->symbolizer); symbolizer_is_busy(&live->symbolizer, 0);)
        workers_wait(&live->workers, INT64_MAX);
}
