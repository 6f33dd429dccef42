/* A hash map from integers to non-zero integers or pointers. A zeroed one is empty. */
#pragma once

#include "base/span.h"

#include <stdint.h>

struct id_map {
    struct id_entry {
        uint64_t key, value;
    } * entries;
    size_t count, capacity;
};

void id_map_free(struct id_map *map);
/* Also frees its values, which id_map_put_new has made. */
void id_map_free_pointers(struct id_map *map);
/* 0 if the key is absent. */
uint64_t id_map_get(const struct id_map *map, uint64_t key);
/* False when out of memory. Replacing a value cannot fail. */
bool id_map_put(struct id_map *map, uint64_t key, uint64_t value);
void id_map_remove(struct id_map *map, uint64_t key);

static inline void *id_map_get_pointer(const struct id_map *map, uint64_t key)
{
    return (void *)(uintptr_t)id_map_get(map, key);
}

static inline bool id_map_put_pointer(struct id_map *map, uint64_t key, const void *pointer)
{
    return id_map_put(map, key, (uintptr_t)pointer);
}

/* Stores a pointer to that many zeroed bytes, which the caller frees; NULL when out of memory. */
void *id_map_put_new(struct id_map *map, uint64_t key, size_t size);

/* Walks the values from *position = 0 until it returns 0. The map must not change meanwhile. */
uint64_t id_map_next(const struct id_map *map, size_t *position);

static inline void *id_map_next_pointer(const struct id_map *map, size_t *position)
{
    return (void *)(uintptr_t)id_map_next(map, position);
}

/* Seeded at random, so that a process cannot choose names or addresses that collide. */
uint64_t hash_bytes(struct span bytes);
