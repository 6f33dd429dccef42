/* What the runtime knows of its GC's heap. */
#pragma once

#include "runtimes/coreclr/clr.h"
#include "runtimes/gc/heap_scan.h"

/* Sets the table and the free type. False until the GC has started, or if it is not recognised. */
bool clr_find_gc(const struct clr *clr, struct live_gc *gc);
/* For the type of an array that has one dimension and no references; or else 0. */
uint16_t clr_raw_item_size(const struct clr *clr, uint64_t type);

/* Where each thread keeps its allocation context. A zeroed one is empty. */
struct context_places {
    VECTOR(uint64_t) all;
};

/* These are false when out of memory. */
bool clr_find_allocation_contexts(const struct clr *clr, struct context_places *places);
/* Adds the parts of the heap that threads have taken, and not filled yet. */
bool clr_add_allocation_contexts(const struct clr *clr, const struct context_places *places,
                                 struct heap_ranges *contexts);
