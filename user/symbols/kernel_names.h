/* Names the kernel's frames. Reading its symbols is slow, so a frame starts without a name. */
#pragma once

#include "symbols/context.h"

/* A zeroed one is ready. */
struct kernel_names {
    struct id_map locations; /* by address */
    VECTOR(uint32_t) pending;
    struct symbol_table symbols;
    uint64_t core_start, core_end; /* the code that is never loaded or unloaded */
    int64_t read_at;
};

void kernel_names_free(struct kernel_names *names);
void kernel_names_renew(struct kernel_names *names);
uint32_t kernel_names_locate(struct kernel_names *names, struct symbol_context *context,
                             uint64_t address);
void kernel_names_resolve(struct kernel_names *names, struct symbol_context *context);
