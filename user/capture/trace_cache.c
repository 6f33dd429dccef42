#include "capture/trace_cache.h"

#include "base/cursor.h"

enum {
    ENTRIES = 64 * 1024,
};

struct cached_trace {
    struct trace_key key;
    struct trace trace;
};

static void add_words(struct trace_key *hash, struct span bytes)
{
    for (struct cursor words = cursor_over(bytes); cursor_left(&words);) {
        uint64_t word = cursor_u64(&words);
        uint64_t first = (hash->halves[0] ^ word) * 0x9e3779b97f4a7c15;
        uint64_t second = (hash->halves[1] + word) * 0xd6e8feb86659fd93;
        hash->halves[0] = second ^ first >> 29;
        hash->halves[1] = first ^ hash->halves[0] >> 32;
    }
}

struct trace_key trace_cache_key(const struct trace_cache *cache, const struct sample_key *key,
                                 struct span words, uint32_t generation)
{
    const uint64_t context[] = {cache->clearings, generation, words.size};
    struct trace_key hash = {{hash_bytes(SPAN_OF(context)), hash_bytes(SPAN_OF(generation))}};
    add_words(&hash, words);
    add_words(&hash, SPAN_OF(*key));
    return hash;
}

struct trace trace_cache_find(const struct trace_cache *cache, struct trace_key key)
{
    const struct cached_trace *entry =
        cache->entries ? &cache->entries[key.halves[0] % ENTRIES] : NULL;
    return entry && memcmp(&entry->key, &key, sizeof(key)) == 0 ? entry->trace : (struct trace){0};
}

void trace_cache_add(struct trace_cache *cache, struct trace_key key, struct trace trace)
{
    if (cache->entries || (cache->entries = calloc(ENTRIES, sizeof(*cache->entries))))
        cache->entries[key.halves[0] % ENTRIES] = (struct cached_trace){key, trace};
}

void trace_cache_clear(struct trace_cache *cache)
{
    cache->clearings++;
}

void trace_cache_free(struct trace_cache *cache)
{
    free(cache->entries);
    cache->entries = NULL;
}
