/* What dotprof does differently for each .NET runtime. */
#pragma once

#include "probes/plan.h"
#include "symbols/namer.h"

struct runtime {
    const char *name;
    /* Such as "10.0.12"; empty if the file does not say. */
    struct span (*version)(const struct elf_image *file);
    unsigned oldest_tested, newest_tested; /* major versions; 0 if any will do */
    const struct code_namer *namer;
    planner *plan;
    /* Why a process's memory, or else its file's tables, name no code; with the remedy. Or NULL. */
    const char *(*check_names)(struct process *process, const struct module *module, uint64_t bias);
    enum name_source checked_source;
    unsigned sources; /* a bit for each enum name_source that can name its code */
    const char *no_perf_map, *no_jitdump;
};

struct found_runtime {
    const struct runtime *runtime; /* NULL if the process runs none */
    const struct module *module;
    uint64_t bias;
};

/* From the files that the process has mapped code from. */
struct found_runtime runtime_find(struct modules *modules, struct process *process);
/* Opens few libraries, so it may miss a NativeAOT one. For the many idle processes of a host. */
struct found_runtime runtime_find_quickly(struct modules *modules, struct process *process);
/* That its major version has not been tested, with the remedy; or NULL. */
const char *runtime_version_problem(struct found_runtime found);
/* Why one of the runtime's sources gives this process no names, with the remedy; or NULL. */
const char *runtime_source_problem(struct found_runtime found, struct process *process,
                                   enum name_source source);
