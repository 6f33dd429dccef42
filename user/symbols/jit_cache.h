/* The JIT-compiled methods that have been read from one process, by address, for any runtime. */
#pragma once

#include "base/buffer.h"
#include "formats/assembly/il_map.h"
#include "formats/machine_code/lead_in.h"
#include "model/model.h"

struct jit_method {
    uint64_t start, size;
    frame_id frame; /* without a line */
    uint32_t token;
    uint64_t image;      /* its id, if it has a PDB; or 0 */
    uint32_t generation; /* of the symbolizer, when it was read */
    struct buffer il_map;
    struct lead_in_graph *graph;   /* see jit_cache_graph_of */
    enum il_map_format map_format; /* unknown if the map is the runtime's own kind */
    bool can_be_freed, is_il_stub;
    uint64_t entry, fingerprint;   /* if they suffice to tell that it is still there; or 0 */
    int64_t sure_from, sure_until; /* when it is known to have been there */
};

struct jit_cache {
    struct model *model;
    VECTOR(struct jit_method) sorted;
    size_t count_after_pruning;
    size_t graphed_code; /* bytes, since all graphs were last freed */
};

void jit_cache_init(struct jit_cache *cache, struct model *model);
void jit_cache_free(struct jit_cache *cache);
/* Valid until the next addition; or NULL. */
struct jit_method *jit_cache_find(const struct jit_cache *cache, uint64_t address);
/*
 * For a dated method. Takes its il_map, and forgets the methods that it overlaps. When the cache
 * has grown, it also forgets those that were read long ago.
 */
void jit_cache_add(struct jit_cache *cache, struct jit_method method);
/* Empty at first, and again after many other methods have had theirs. NULL when out of memory. */
struct lead_in_graph *jit_cache_graph_of(struct jit_cache *cache, struct jit_method *method);

/* For a method that was read just now. `before` is the one last seen at its address, or NULL. */
void jit_method_date(struct jit_method *method, const struct jit_method *before, int64_t now);
/* Whether it has been there for so long that its samples need not be read promptly. */
bool jit_method_is_seasoned(const struct jit_method *method);
bool jit_method_was_there(const struct jit_method *method, uint64_t time);
