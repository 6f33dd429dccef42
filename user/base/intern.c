#include "base/intern.h"

void intern_free(struct intern *intern)
{
    VECTOR_FOR_EACH (key, &intern->keys)
        free((char *)key->data);
    VECTOR_FREE(&intern->keys);
    id_map_free(&intern->by_hash);
}

/* Keys whose hashes collide take the next free hash. */
static uint32_t find(const struct intern *intern, struct span key, uint64_t *hash)
{
    for (*hash = hash_bytes(key);; ++*hash) {
        uint32_t id = (uint32_t)id_map_get(&intern->by_hash, *hash);
        if (!id || span_equals(intern_get(intern, id), key))
            return id;
    }
}

uint32_t intern_find(const struct intern *intern, struct span key)
{
    uint64_t hash;
    return find(intern, key, &hash);
}

uint32_t intern_add(struct intern *intern, struct span key)
{
    uint64_t hash;
    uint32_t id = find(intern, key, &hash);
    if (id || intern->keys.count == UINT32_MAX || !VECTOR_RESERVE(&intern->keys, 1))
        return id;
    id = intern_count(intern) + 1;
    char *copy = malloc(key.size + 1);
    if (!copy || !id_map_put(&intern->by_hash, hash, id)) {
        free(copy);
        return 0;
    }
    if (key.size)
        memcpy(copy, key.data, key.size);
    copy[key.size] = '\0';
    intern->keys.items[intern->keys.count++] = (struct span){copy, key.size};
    return id;
}

void intern_sweep(struct intern *intern, const struct id_map *kept)
{
    size_t count = intern->keys.count;
    intern->keys.count = 0;
    id_map_free(&intern->by_hash);
    for (size_t i = 0; i < count; i++) {
        struct span key = intern->keys.items[i];
        if (!id_map_get(kept, (uintptr_t)key.data)) {
            free((char *)key.data);
            continue;
        }
        uint64_t hash;
        find(intern, key, &hash);
        intern->keys.items[intern->keys.count++] = key;
        id_map_put(&intern->by_hash, hash, intern->keys.count); /* or it may be added twice */
    }
}

const char *intern_text(struct intern *intern, struct span text)
{
    uint32_t id = intern_add(intern, text);
    return id ? intern_get(intern, id).data : NULL;
}
