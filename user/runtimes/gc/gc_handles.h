/* Finds the GC handles that keep objects alive. */
#pragma once

#include "runtimes/gc/gc_regions.h"

enum {
    HANDLES_PER_BLOCK = 64,
};

enum handle_kind {
    HANDLE_STRONG,
    HANDLE_PINNED,
    HANDLE_DEPENDENT, /* keeps its value for as long as its key lives */
};

/* The addresses of runs of slots. A slot that is not in use has 0. */
struct handle_block {
    enum handle_kind kind;
    uint64_t values, keys;
};

struct handle_blocks {
    VECTOR(struct handle_block) all;
};

/* False if no table is recognised, or out of memory. Free them either way. */
bool gc_handles_find(const struct live_gc *gc, const struct remote_memory *memory,
                     struct handle_blocks *blocks);
