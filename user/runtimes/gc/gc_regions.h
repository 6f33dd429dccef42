/* Where a running GC keeps its objects, by the table of variables that it has for debuggers. */
#pragma once

#include "base/vector.h"
#include "runtimes/remote_memory.h"

enum {
    OLDEST_SMALL_GENERATION = 2,
    GENERATION_COUNT = 5, /* the last two are the large and the pinned objects */
    MARK_BIT = 1,         /* of an object's type, during a GC */
    GC_TABLE_WORDS = 33,
};

/* Addresses in the process. */
struct live_gc {
    uint64_t table[GC_TABLE_WORDS];
    uint64_t pause_flags[2], settings[2]; /* as in struct gc_heap */
    uint64_t free_type;                   /* of the objects that fill gaps */
};

/* Fills in the table. False if the address has none, or the GC has not started. */
bool live_gc_read_table(struct live_gc *gc, const struct remote_memory *memory, uint64_t address);

/*
 * A number that changes whenever objects move; 0 during a pause. What was read between two equal
 * numbers is of one state of the heap.
 */
uint64_t live_gc_clock(const struct live_gc *gc, const struct remote_memory *memory);

/* Where its tables about the heap are described; 0 before .NET 8. */
uint64_t live_gc_bookkeeping(const struct live_gc *gc, const struct remote_memory *memory);

struct heap_range {
    uint64_t start, end;
};

/* Objects of one generation, one after another. */
struct gc_region {
    uint64_t start, end;
    unsigned generation;
};

struct gc_regions {
    VECTOR(struct gc_region) sorted;
    bool are_segments; /* which lie anywhere, and not in one range that has nothing else */
};

/*
 * Of the generations up to `oldest`, which is 2 or more; without empty and frozen ones. False if
 * there are too many, or they make no sense, as during a GC. Free them either way.
 */
bool gc_regions_read(const struct live_gc *gc, const struct remote_memory *memory, unsigned oldest,
                     struct gc_regions *regions);
