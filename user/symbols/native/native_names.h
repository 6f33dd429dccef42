/*
 * Names frames in ELF files. Reading symbols and DWARF is slow and needs no living process, so a
 * frame starts without a name, and gets it from native_names_resolve.
 */
#pragma once

#include "symbols/context.h"

/* A zeroed one is ready. */
struct native_names {
    struct id_map files;               /* by module */
    VECTOR(struct native_file *) busy; /* those with frames to name, or with their DWARF open */
};

void native_names_free(struct native_names *names);
/* Forgets every location. It keeps the files that had one, and marks their modules as needed. */
void native_names_renew(struct native_names *names);
/* `address` is the file's own. */
uint32_t native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address);
void native_names_resolve(struct native_names *names, struct symbol_context *context);
