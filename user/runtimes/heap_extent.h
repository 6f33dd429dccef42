/* How large a runtime's heap is, and where. */
#pragma once

#include "process/memory_map.h"

/* A zeroed one is empty. */
struct heap_extent {
    int64_t generations[GENERATION_COUNT]; /* in bytes, with the gaps between objects */
    struct memory_map reserved;            /* with the GC's own tables */
};
