#include "base/id_map.h"

#include "base/cursor.h"

#include <stdlib.h>
#include <sys/random.h>

static uint64_t mix(uint64_t value)
{
    static uint64_t seed;
    if (!seed && getrandom(&seed, sizeof(seed), GRND_NONBLOCK) != sizeof(seed))
        seed = (uintptr_t)&seed;
    value = (value ^ seed) * 0x9e3779b97f4a7c15;
    value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
}

uint64_t hash_bytes(struct span bytes)
{
    struct cursor cursor = cursor_over(bytes);
    uint64_t hash = mix(bytes.size);
    while (cursor_left(&cursor) >= 8)
        hash = mix(hash ^ cursor_u64(&cursor));
    return mix(hash ^ cursor_uint(&cursor, cursor_left(&cursor)));
}

void id_map_free_pointers(struct id_map *map)
{
    size_t position = 0;
    for (void *value; (value = id_map_next_pointer(map, &position));)
        free(value);
    id_map_free(map);
}

void id_map_free(struct id_map *map)
{
    free(map->entries);
    *map = (struct id_map){0};
}

/* The key's entry, or the empty one where it belongs. */
static struct id_entry *find(const struct id_map *map, uint64_t key)
{
    size_t mask = map->capacity - 1, i = mix(key) & mask;
    while (map->entries[i].value && map->entries[i].key != key)
        i = (i + 1) & mask;
    return &map->entries[i];
}

uint64_t id_map_get(const struct id_map *map, uint64_t key)
{
    return map->count ? find(map, key)->value : 0;
}

static bool grow(struct id_map *map)
{
    struct id_map grown = {.count = map->count, .capacity = map->capacity * 2};
    if (grown.capacity < 16)
        grown.capacity = 16;
    grown.entries = calloc(grown.capacity, sizeof(*grown.entries));
    if (!grown.entries)
        return false;
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *find(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return true;
}

bool id_map_put(struct id_map *map, uint64_t key, uint64_t value)
{
    if (!id_map_get(map, key)) {
        if (map->count * 3 >= map->capacity * 2 && !grow(map))
            return false;
        map->count++;
    }
    *find(map, key) = (struct id_entry){key, value};
    return true;
}

void id_map_remove(struct id_map *map, uint64_t key)
{
    if (!id_map_get(map, key))
        return;
    struct id_entry *removed = find(map, key);
    removed->value = 0;
    map->count--;
    /* The entries after the gap may have probed past it. */
    size_t mask = map->capacity - 1;
    for (size_t i = (size_t)(removed - map->entries + 1) & mask; map->entries[i].value;
         i = (i + 1) & mask) {
        struct id_entry moved = map->entries[i];
        map->entries[i].value = 0;
        *find(map, moved.key) = moved;
    }
}

uint64_t id_map_next(const struct id_map *map, size_t *position)
{
    while (*position < map->capacity) {
        uint64_t value = map->entries[(*position)++].value;
        if (value)
            return value;
    }
    return 0;
}

void *id_map_put_new(struct id_map *map, uint64_t key, size_t size)
{
    void *value = calloc(1, size);
    if (value && id_map_put_pointer(map, key, value))
        return value;
    free(value);
    return NULL;
}
