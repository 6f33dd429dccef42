/*
 * Names frames in ELF files. Reading symbols and DWARF is slow and needs no living process, so a
 * frame starts without a name, and gets it when workers have read them.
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
/* Has all frames named that were located until now. */
void native_names_resolve(struct native_names *names);
/* Gives those that still wait their bare symbols for now, and notes their files. */
void native_names_make_do(struct native_names *names, struct notes *notes);
