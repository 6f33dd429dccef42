#include "model/pool.h"

void pool_free(struct pool *pool)
{
    VECTOR_FOR_EACH (entry, &pool->entries)
        free(entry->data);
    VECTOR_FREE(&pool->entries);
    id_map_free(&pool->by_hash);
    pool->first_free = 0;
}

uint32_t pool_add(struct pool *pool, struct span key)
{
    /* Keys whose hashes collide take the next free hash. After a sweep, one may be added twice. */
    uint64_t hash = hash_bytes(key);
    for (uint32_t id; (id = (uint32_t)id_map_get(&pool->by_hash, hash)); hash++)
        if (span_equals(pool_get(pool, id), key))
            return id;
    if (key.size > UINT32_MAX || pool->entries.count == UINT32_MAX ||
        !VECTOR_RESERVE(&pool->entries, 1))
        return 0;
    uint32_t id = pool->first_free ? pool->first_free : (uint32_t)pool->entries.count + 1;
    char *copy = malloc(key.size + 1);
    if (!copy || !id_map_put(&pool->by_hash, hash, id)) {
        free(copy);
        return 0;
    }
    if (key.size)
        memcpy(copy, key.data, key.size);
    copy[key.size] = '\0';
    if (pool->first_free)
        pool->first_free = pool_entry(pool, id)->link;
    else
        pool->entries.count++;
    *pool_entry(pool, id) =
        (struct pool_entry){.data = copy, .hash = hash, .size = (uint32_t)key.size};
    return id;
}

void pool_sweep(struct pool *pool)
{
    for (uint32_t id = (uint32_t)pool->entries.count; id > 0; id--) {
        struct pool_entry *entry = pool_entry(pool, id);
        if (entry->data && !entry->holds && !entry->is_marked) {
            id_map_remove(&pool->by_hash, entry->hash);
            free(entry->data);
            *entry = (struct pool_entry){.link = pool->first_free};
            pool->first_free = id;
        }
        entry->is_marked = false;
    }
    if (!pool_count(pool))
        pool_free(pool);
}
