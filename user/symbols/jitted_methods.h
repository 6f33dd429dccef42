/* The JIT-compiled methods that have been read from one process, by address. */
#pragma once

#include "symbols/image.h"

struct jitted_method {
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
struct jitted_methods {
    VECTOR(struct jitted_method) sorted;
};

void jitted_methods_free(struct jitted_methods *methods);
/* Valid until the next addition; or NULL. */
struct jitted_method *jitted_methods_find(const struct jitted_methods *methods, uint64_t address);
/* Takes its il_map, and forgets the methods that it overlaps. */
void jitted_methods_add(struct jitted_methods *methods, struct jitted_method method);

/* For a method that was read just now. `before` is the one last seen at its address, or NULL. */
void jitted_method_date(struct jitted_method *method, const struct jitted_method *before,
                        int64_t now);
bool jitted_method_was_there(const struct jitted_method *method, uint64_t time);
