/* Where a running GC keeps its objects, by the table of variables that it has for debuggers. */
#pragma once

#include "base/vector.h"
#include "model/vitals.h"
#include "runtimes/gc/gc_heap.h"
#include "runtimes/remote_memory.h"

enum {
    OLDEST_SMALL_GENERATION = 2,
    FROZEN_GENERATION = GENERATION_COUNT, /* objects that the runtime keeps apart, for ever */
    MARK_BIT = 1,                         /* of an object's type, during a GC */
    GC_TABLE_WORDS = 33,
    GC_TABLE_GENERATIONS = 6, /* only the workstation GC sets this word */
};

/* Addresses in the process. */
struct live_gc {
    struct gc_counters {
        uint64_t background; /* the last of three counts of full GCs */
        uint64_t first;      /* generation 0's count; with server GC, its offset in a heap */
        uint32_t stride;     /* to the next generation's; 0 if they are not known */
    } counters[2];           /* of workstation and of server GC */
    struct gc_variables {
        uint64_t settings, of_generations[GENERATION_VARIABLES];
    } by_mode[2]; /* likewise */
    uint64_t table[GC_TABLE_WORDS];
    uint64_t pause_flags[2], settings[2]; /* as in struct gc_heap */
    uint64_t free_type;                   /* of the objects that fill gaps */
};

/* Sets what only the GC's code tells. False if its pause flags are not known. */
bool live_gc_set_variables(struct live_gc *gc, const struct gc_heaps *heaps, uint64_t bias);
/* Fills in the table. False if the address has none, or the GC has not started. */
bool live_gc_read_table(struct live_gc *gc, const struct remote_memory *memory, uint64_t address);

/*
 * A number that changes whenever objects move; 0 during a pause. What was read between two equal
 * numbers is of one state of the heap.
 */
uint64_t live_gc_clock(const struct live_gc *gc, const struct remote_memory *memory);

/* How many GCs may have moved the objects of generation 0, of generation 1, and all others. */
struct gc_moves {
    uint64_t of[OLDEST_SMALL_GENERATION + 1];
};

static inline uint64_t gc_moves_of(const struct gc_moves *moves, unsigned generation)
{
    return moves->of[generation < OLDEST_SMALL_GENERATION ? generation : OLDEST_SMALL_GENERATION];
}

bool live_gc_has_counters(const struct live_gc *gc);
/* False during a pause. */
bool live_gc_moves(const struct live_gc *gc, const struct remote_memory *memory,
                   struct gc_moves *moves);

/* Where its tables about the heap are described; 0 before .NET 8. */
uint64_t live_gc_bookkeeping(const struct live_gc *gc, const struct remote_memory *memory);

struct heap_range {
    uint64_t start, end;
};

/* Where those tables are. */
struct heap_range live_gc_tables(const struct live_gc *gc, const struct remote_memory *memory);
/* The variable that points to the marks of a background GC. */
uint64_t live_gc_mark_array(const struct live_gc *gc, const struct remote_memory *memory);

/* The slots of the objects that wait for a heap's finalizer. False after the last heap. */
bool live_gc_finalizer_queue(const struct live_gc *gc, const struct remote_memory *memory,
                             uint64_t heap, struct heap_range *slots);

static inline bool live_gc_is_server(const struct live_gc *gc)
{
    return !gc->table[GC_TABLE_GENERATIONS];
}

/* Whether a GC is changing the lists of regions. */
bool live_gc_is_changing(const struct live_gc *gc, const struct remote_memory *memory);

/* Objects of one generation, one after another. */
struct gc_region {
    uint64_t start, end;
    unsigned generation;
    uint64_t limit; /* up to which it may grow */
};

struct gc_regions {
    VECTOR(struct gc_region) sorted;
    bool are_segments; /* which lie anywhere, and not in one range that has nothing else */
};

/*
 * Of the generations up to `oldest`, which is 2 or more; without empty ones. False if there are too
 * many, or they make no sense, as during a GC. Free them either way.
 */
bool gc_regions_read(const struct live_gc *gc, const struct remote_memory *memory, unsigned oldest,
                     struct gc_regions *regions);
