/*
 * Numbers distinct byte strings from 1, and keeps a copy of each. Unlike with struct intern, a
 * sweep frees the entries that nothing needs, and their numbers are used again.
 */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"

struct pool_entry {
    char *data; /* aligned for any type, and followed by a NUL; NULL if the entry is free */
    uint64_t hash;
    uint32_t size;
    uint32_t holds; /* it is never swept while there are any */
    uint32_t link;  /* the owner's, and 0 at first; in a free entry, the next free one */
    uint16_t memo;  /* the owner's, and 0 at first */
    bool is_marked; /* it survives the next sweep */
};

/* A zeroed one is empty. */
struct pool {
    VECTOR(struct pool_entry) entries;
    struct id_map by_hash;
    uint32_t first_free;
};

void pool_free(struct pool *pool);
/* The key's id; 0 when out of memory. */
uint32_t pool_add(struct pool *pool, struct span key);
/* Frees the entries that are neither held nor marked, and unmarks the others. */
void pool_sweep(struct pool *pool);

static inline size_t pool_count(const struct pool *pool)
{
    return pool->by_hash.count;
}

/* Valid until the next addition. The id is not 0. */
static inline struct pool_entry *pool_entry(const struct pool *pool, uint32_t id)
{
    return &pool->entries.items[id - 1];
}

/* Empty for the id 0. */
static inline struct span pool_get(const struct pool *pool, uint32_t id)
{
    return id ? (struct span){pool_entry(pool, id)->data, pool_entry(pool, id)->size}
              : span_from("");
}
