/* What BPF needs to know of a running GC, to follow objects through its collections. */
#pragma once

#include "bpf/abi/live.h"
#include "runtimes/gc/gc_regions.h"

/* For a GC whose variables are known. False if it cannot be read now. */
bool gc_layout_read(const struct live_gc *gc, const struct remote_memory *memory,
                    struct heap_layout *layout);
