/* Names the kernel's frames. */
#pragma once

#include "symbols/context.h"

#include <pthread.h>

/* A zeroed one is ready. */
struct kernel_names {
    bool is_loading;
    pthread_t loader;
    struct symbol_table symbols;
    struct id_map locations;
};

void kernel_names_free(struct kernel_names *names);
/* Reads the symbols on another thread: that takes long enough to miss a short-lived process. */
void kernel_names_preload(struct kernel_names *names);
/* Returns once they are read. It must come before kernel_names_locate. */
void kernel_names_await(struct kernel_names *names);
uint32_t kernel_names_locate(struct kernel_names *names, struct symbol_context *context,
                             uint64_t address);
