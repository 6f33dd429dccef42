/* Numbers distinct byte strings from 1, in order of arrival, and keeps a copy of each. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"

struct intern {
    VECTOR(struct span) keys;
    struct id_map by_hash;
};

void intern_free(struct intern *intern);
/* The key's id; 0 when out of memory. */
uint32_t intern_add(struct intern *intern, struct span key);
/* 0 if it is absent. */
uint32_t intern_find(const struct intern *intern, struct span key);
/* Frees each copy whose address is no key of `kept`. The others get new ids, but do not move. */
void intern_sweep(struct intern *intern, const struct id_map *kept);
/* The copy of a text, which lives as long as the table; NULL when out of memory. */
const char *intern_text(struct intern *intern, struct span text);

static inline uint32_t intern_count(const struct intern *intern)
{
    return (uint32_t)intern->keys.count;
}

/* A copy never moves, is aligned for any type and is followed by a NUL. */
static inline struct span intern_get(const struct intern *intern, uint32_t id)
{
    return id > 0 && id <= intern->keys.count ? intern->keys.items[id - 1] : span_from("");
}
