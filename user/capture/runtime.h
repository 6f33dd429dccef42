/* What dotprof does differently for each .NET runtime. */
#pragma once

#include "symbols/namer.h"

struct runtime {
    const char *name;
    /* Adds such as "10.0.12"; or nothing if the file does not say. */
    void (*add_version)(const struct elf_image *file, struct buffer *out);
    const struct code_namer *namer;
    /* Why a source of names gives none for this file, with the remedy; or NULL. May be NULL. */
    const char *(*source_problem)(const struct module *module, enum name_source source);
};

struct found_runtime {
    const struct runtime *runtime; /* NULL if the process runs none */
    const struct module *module;
};

/* From the files that the process has mapped code from. */
struct found_runtime runtime_find(struct modules *modules, struct process *process);
