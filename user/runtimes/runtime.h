/* All that dotprof does differently for each .NET runtime. Each has a folder, and a row in
 * runtimes.c. */
#pragma once

#include "bpf/abi/live.h"
#include "probes/plan.h"
#include "runtimes/heap_extent.h"
#include "runtimes/heap_query.h"
#include "runtimes/lock_wait.h"
#include "runtimes/pool_state.h"
#include "symbols/process_names.h"

/* What `dotprof doctor` says of a process. Texts are literals. */
struct runtime_facts {
    const char *gc_mode, *deployment;
    char standalone_gc[64];
};

/* A version of a runtime, as one file holds it. */
struct runtime {
    const char *name;
    /* Such as "10.0.12"; empty if the file does not say. */
    struct span (*version)(const struct elf_image *file);
    unsigned oldest_tested, newest_tested; /* major versions; 0 if any will do */
    bool can_be_guest; /* a library in a process that has another runtime, which comes first */
    const char *lasting_thread; /* the name of one that outlives the host's threads; or NULL */

    const struct code_namer *namer;
    planner *plan;
    const struct module_data_kind *findings; /* in its file, for the planner; or NULL */

    /* Either may be NULL. The first returns false if this thread's CPU clock reached the deadline.
     */
    bool (*read_lock_waits)(struct process_names *names, struct lock_wait *waits, size_t count,
                            int64_t deadline);
    enum pool_reading (*read_pool)(struct process_names *names, struct pool_state *pool);
    /* Or NULL. False if it cannot be read now. Free the extent either way. */
    bool (*read_heap_extent)(struct process_names *names, struct heap_extent *extent);
    /* Likewise, for one whose planner has probes for `live`. */
    bool (*read_heap_layout)(struct process_names *names, struct heap_layout *layout);
    /* Or NULL. The first says why the second cannot work, with the remedy; or NULL. */
    const char *(*check_heap)(struct process *process, struct mapped_module file);
    void (*read_heap)(struct process_names *names, struct heap_query *query);

    /* `path` is that of the runtime's file. */
    void (*describe)(struct modules *modules, struct process *process, struct span path,
                     struct runtime_facts *facts);
    /* Why a process's memory, or else its file's tables, name no code; with the remedy. Or NULL. */
    const char *(*check_names)(struct process *process, struct mapped_module file);
    enum name_source checked_source;
    unsigned sources; /* a bit for each enum name_source that can name its code */
    const char *no_perf_map, *no_jitdump;
};

/* How a runtime is found. Any member but the first may be NULL. */
struct runtime_family {
    /* Knows the files that hold it, and others that it must name. */
    module_classifier *classify;
    const char *library;     /* how the name of its shared library starts */
    const char *thread_name; /* which shows it, where a process's mappings cannot be read */
    /* Whether a program of this name runs the application that its arguments name. */
    bool (*is_launcher)(struct span program);
    struct span (*application_name)(struct span arguments);
    /* Adds the paths of its files that a program, at a path without links, will probably load. */
    void (*add_likely_files)(struct span program, struct intern *paths);
    /* Changes the environment for a launcher that dotprof is about to start. */
    void (*prepare_launch)(unsigned events);
};
