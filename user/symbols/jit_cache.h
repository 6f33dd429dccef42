/* The JIT-compiled methods that have been read from one process, by address. */
#pragma once

#include "symbols/assemblies/image.h"

struct jit_method {
    uint64_t start, size;
    uint32_t location; /* without a line */
    uint32_t token;
    const struct image *image; /* if it has a PDB */
    struct buffer il_map;
    bool can_be_freed, is_il_stub;
    uint64_t entry, fingerprint;   /* Mono's, if they suffice to tell that it is still there */
    int64_t sure_from, sure_until; /* when it is known to have been there */
};

/* A zeroed one is empty. */
struct jit_cache {
    VECTOR(struct jit_method) sorted;
};

void jit_cache_free(struct jit_cache *methods);
/* Valid until the next addition; or NULL. */
struct jit_method *jit_cache_find(const struct jit_cache *methods, uint64_t address);
/* Takes its il_map, and forgets the methods that it overlaps. */
void jit_cache_add(struct jit_cache *methods, struct jit_method method);

/* For a method that was read just now. `before` is the one last seen at its address, or NULL. */
void jit_method_date(struct jit_method *method, const struct jit_method *before, int64_t now);
bool jit_method_was_there(const struct jit_method *method, uint64_t time);
