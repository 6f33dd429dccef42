/*
 * Finds the small objects of some types in a running process, again and again. It reads only what
 * may have changed, and a random part of that if it is too much.
 */
#pragma once

#include "runtimes/gc/gc_regions.h"

struct heap_ranges {
    VECTOR(struct heap_range) sorted;
};

/* Of a word that may be a type. */
struct word_meaning {
    bool is_wanted;
    uint16_t raw_item_size; /* if it is that of an array without references; or 0 */
};

/* A zeroed one has read nothing. */
struct heap_scan {
    uint64_t clock;       /* the GC's, at the last update */
    uint64_t collections; /* how many updates have seen one */
    bool are_segments;
    VECTOR(struct heap_piece) pieces; /* of the regions, sorted */
    struct young_spans {
        VECTOR(struct young_span) all;
    } unread;                /* of generation 0 */
    struct heap_ranges gaps; /* as the last run found them */
    struct recent_type {
        uint64_t word;
        struct word_meaning meaning;
    } recent_types[512];
};

/* A copy of a part of the heap. */
struct heap_window {
    uint64_t address;
    struct span bytes;
    double weight; /* for how many such parts it stands */
};

/* What a run asks of its caller. */
struct heap_visitor {
    /* The answer is remembered, unless `may_go_on` is false. */
    struct word_meaning (*classify)(void *context, uint64_t word);
    /* For each word that is wanted, which is not surely an object. Returns whether it was news. */
    bool (*visit)(void *context, uint64_t address, const struct heap_window *window);
    bool (*may_go_on)(void *context);
    void *context;
};

struct heap_run {
    const struct live_gc *gc;
    const struct remote_memory *memory;
    struct heap_visitor visitor;
    /* Bytes: of new objects, and of those that GCs have just moved. The rest gets about the first.
     */
    uint64_t budget, survivor_budget;
    bool only_newest; /* leaves the young objects that an earlier run has passed over */

    /* The answer. */
    bool is_sampled; /* some parts were left for later */
    bool is_thin;    /* so many that the weights do not make up for them */
};

void heap_scan_free(struct heap_scan *scan);
/* Follows the regions. False, with nothing changed, if they cannot be read or a GC came between. */
bool heap_scan_update(struct heap_scan *scan, const struct live_gc *gc,
                      const struct remote_memory *memory);
/* Whether an address is among the small objects, as of the last update. */
bool heap_scan_holds(const struct heap_scan *scan, uint64_t address);
/* Whether an object that was found before the last update has probably stayed where it was. */
bool heap_scan_has_kept(const struct heap_scan *scan, uint64_t address);
/*
 * A run reads generations 1 and 2, or 0. It is false if it had to stop early; what it has read
 * until then counts as read. `contexts` are where threads have yet to allocate, as read after the
 * update.
 */
bool heap_scan_old(struct heap_scan *scan, struct heap_run *run);
bool heap_scan_young(struct heap_scan *scan, struct heap_run *run, struct heap_ranges *contexts);
/*
 * Whether the last run found a gap there, which has dead objects and the old copies of moved ones.
 * An array without references counts as one, since it may have been allocated without clearing.
 */
bool heap_scan_is_in_gap(const struct heap_scan *scan, uint64_t address);
/* Bytes that have survived a GC, and were never read. */
uint64_t heap_scan_backlog(const struct heap_scan *scan);
