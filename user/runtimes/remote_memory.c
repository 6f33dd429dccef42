#include "runtimes/remote_memory.h"

#include "process/process.h"

enum {
    STRING_STEP = 64, /* divides a page, so that no read runs into the next */
    MAX_STRING_SIZE = 2048,
    WHOLE_PAGE = 4096,
    PART_OF_PAGE = 512,
};

static bool read_process(void *process, uint64_t address, void *to, size_t size)
{
    return process_read(process, address, to, size);
}

struct remote_memory remote_memory_of(struct process *process)
{
    return (struct remote_memory){read_process, process};
}

uint64_t remote_uint(const struct remote_memory *memory, uint64_t address, size_t size)
{
    uint64_t value = 0;
    return remote_read(memory, address, &value, size) ? value : 0;
}

uint64_t remote_pointer(const struct remote_memory *memory, uint64_t address)
{
    return remote_uint(memory, address, sizeof(uint64_t));
}

bool remote_add_bytes(const struct remote_memory *memory, uint64_t address, size_t size,
                      struct buffer *out)
{
    char *room = buffer_reserve(out, size);
    bool is_read = room && remote_read(memory, address, room, size);
    if (room)
        buffer_commit(out, is_read ? size : 0);
    return is_read;
}

bool remote_add_string(const struct remote_memory *memory, uint64_t address, struct buffer *out)
{
    for (size_t start = out->size; out->size - start < MAX_STRING_SIZE;) {
        size_t before = out->size, size = STRING_STEP - address % STRING_STEP;
        if (!remote_add_bytes(memory, address, size, out))
            return false;
        size_t length = strnlen(out->data + before, size);
        buffer_truncate(out, before + length);
        if (length < size)
            return true;
        address += size;
    }
    return false;
}

static bool read_cached(void *context, uint64_t address, void *to, size_t size)
{
    struct page_cache *cache = context;
    uint64_t unit = cache->page_size, offset = address & (unit - 1), page = address - offset;
    size_t index = (page >> __builtin_ctzll(unit)) % COUNT_OF(cache->pages);
    bool fits = cache->bytes && size <= unit - offset && page + unit != 0;
    cache->misses += !fits || cache->pages[index] != page + unit;
    if (!fits)
        return remote_read(&cache->source, address, to, size);
    char *bytes = cache->bytes + index * unit;
    if (cache->pages[index] != page + unit) {
        bool is_read = remote_read(&cache->source, page, bytes, unit);
        cache->pages[index] = is_read ? page + unit : 0;
        if (!is_read)
            return false;
    }
    memcpy(to, bytes + offset, size);
    return true;
}

static struct remote_memory open_cache(struct page_cache *cache, struct remote_memory source,
                                       size_t page_size)
{
    *cache = (struct page_cache){.source = source,
                                 .page_size = page_size,
                                 .bytes = malloc(COUNT_OF(cache->pages) * page_size)};
    return (struct remote_memory){read_cached, cache};
}

struct remote_memory page_cache_open(struct page_cache *cache, struct remote_memory source)
{
    return open_cache(cache, source, WHOLE_PAGE);
}

struct remote_memory page_cache_open_fine(struct page_cache *cache, struct remote_memory source)
{
    return open_cache(cache, source, PART_OF_PAGE);
}

void page_cache_clear(struct page_cache *cache)
{
    memset(cache->pages, 0, sizeof(cache->pages));
}

void page_cache_free(struct page_cache *cache)
{
    free(cache->bytes);
    cache->bytes = NULL;
}

struct remote_memory page_cache_close(struct page_cache *cache)
{
    page_cache_free(cache);
    return cache->source;
}
