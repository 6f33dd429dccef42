/* Names frames in ELF files. */
#pragma once

#include "symbols/context.h"

/* A zeroed one is ready. */
struct native_names {
    struct id_map files; /* by module */
};

void native_names_free(struct native_names *names);
/* `address` is the file's own. */
uint32_t native_names_locate(struct native_names *names, struct symbol_context *context,
                             const struct frame_query *query, uint64_t address);
