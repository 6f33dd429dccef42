/* A running CoreCLR, with the metadata of the modules that it has loaded. */
#pragma once

#include "runtimes/coreclr/clr_code.h"
#include "symbols/assemblies/loaded_images.h"

/* A zeroed one with `loaded` set is ready. */
struct live_runtime {
    struct loaded_images *loaded;
    struct clr clr;
    bool is_open;
    const char *problem; /* why it cannot be opened */
    struct id_map modules;
    VECTOR(struct clr_section) sections; /* those that stay, sorted */
};

void live_runtime_free(struct live_runtime *runtime);
/* Tries again on each call: a runtime that is still starting has not filled in its tables. */
bool live_runtime_open(struct live_runtime *runtime);
struct clr_section live_runtime_section(struct live_runtime *runtime, uint64_t address);
/* Only a reader of memory, for the other runtimes. */
struct clr live_runtime_memory(struct process *process);
