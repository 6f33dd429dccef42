/* Names the kernel's frames. */
#pragma once

#include "symbols/context.h"

/* A zeroed one is ready. */
struct kernel_names {
    struct id_map locations; /* by address */
};

void kernel_names_free(struct kernel_names *names);
uint32_t kernel_names_locate(struct kernel_names *names, struct symbol_context *context,
                             uint64_t address);
