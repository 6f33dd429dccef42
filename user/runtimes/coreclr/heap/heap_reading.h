/* One census of a heap, with its holders. This is for the files of this folder, and the fuzzer. */
#pragma once

#include "runtimes/coreclr/heap/holder_paths.h"
#include "runtimes/coreclr/heap/snapshot.h"
#include "runtimes/heap_query.h"

/* The regions, as they were between two GCs. */
struct heap_listing {
    struct gc_regions regions;
    struct gc_moves moves;
};

struct singletons {
    VECTOR(uint64_t) call_sites;       /* where such objects were seen */
    const struct heap_type *container; /* or NULL */
};

/* The first three members are given, and the rest start zeroed. */
struct heap_reading {
    struct clr clr;
    struct live_gc gc;
    struct heap_query *query;
    struct heap_types types;
    struct snapshot snapshot;
    struct holder_paths paths;
    struct singletons singletons;
    struct gc_moves moves; /* at the end of the census */
    uint64_t allowance;    /* of bytes to read */
    uint64_t spare_size;   /* in memory, of what is kept of an earlier try */
    uint64_t done, all;    /* for the progress */
    bool is_stopped;
};

/* heap_census.c */

void heap_reading_free(struct heap_reading *reading);
/* Tells the progress. False once it has to stop. */
bool heap_may_go_on(struct heap_reading *reading, enum heap_phase phase);
/* Waits for the end of a pause. */
bool heap_await_moves(struct heap_reading *reading, struct gc_moves *moves);
/* False if the regions make no sense, or it has to stop. Free them either way. */
bool heap_list(struct heap_reading *reading, struct heap_listing *listing);
/* NULL if the address is in none. */
const struct gc_region *heap_listing_find(const struct heap_listing *listing, uint64_t address);
/* Whether there is room for the holders, with so many more bytes. If not, it gives them up. */
bool heap_has_room(struct heap_reading *reading, uint64_t more);
/*
 * Counts the objects, and takes the snapshot. False if it had to stop, found no regions, or gave up
 * at a GC that compacted all.
 */
bool heap_census_take(struct heap_reading *reading, bool may_give_up);

/* area_walk.c */

/* Fills in an area whose range and `first` are set. False if a GC has moved its objects. */
bool area_walk(struct heap_reading *reading, struct heap_area *area);

/* statics.c */

struct static_field {
    uint64_t slot, owner;
    uint32_t token;
};

struct static_fields {
    VECTOR(struct static_field) all;
};

/* Those that are references, of all types that are loaded. */
void statics_find(struct heap_reading *reading, struct static_fields *statics);

/* singletons.c */

void singletons_learn_type(struct singletons *singletons, const struct clr *clr,
                           struct heap_type *type);
void singletons_add(struct singletons *singletons, uint64_t call_site);
bool singletons_are_roots(const struct singletons *singletons);

/* roots.c */

/* Gives each object of the snapshot the shortest path from a root, if there is one. */
void heap_find_holders(struct heap_reading *reading, const struct static_fields *statics);

/* heap_tries.c */

/* A census with its holders, into an empty reading. False as for heap_census_take. */
typedef bool heap_try(struct heap_reading *reading, const struct static_fields *statics,
                      bool may_give_up);
heap_try heap_try_once;
/* Tries again while GCs spoil it. Leaves the types, paths and answer of the best try, if any. */
bool heap_keep_best_try(struct heap_reading *reading, const struct static_fields *statics,
                        heap_try *try_once);

/* heap_rows.c */

/* Names all that was found, and gives it to the query. */
void heap_rows_write(struct heap_reading *reading, struct model *model);
