/*
 * Names frames in ELF files. Reading symbols and DWARF is slow and needs no living process, so a
 * frame starts without a name, and gets it from native_names_resolve.
 */
#pragma once

#include "symbols/context.h"

/* A zeroed one is ready. */
struct native_names {
    VECTOR(struct native_file *) busy; /* those with frames to name, or with their DWARF open */
};

/* The modules must have been freed. */
void native_names_free(struct native_names *names);
/* `address` is the file's own. */
frame_id native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address);
void native_names_resolve(struct native_names *names, struct symbol_context *context);
