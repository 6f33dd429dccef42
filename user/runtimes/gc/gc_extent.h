/* Adds up a running GC's regions. */
#pragma once

#include "runtimes/gc/gc_regions.h"
#include "runtimes/heap_extent.h"

/* False while a GC changes them. Free it either way. */
bool gc_extent_read(const struct live_gc *gc, const struct remote_memory *memory,
                    struct heap_extent *extent);
