/* Reads another process's memory, or a stand-in for it. It never writes. */
#pragma once

#include "base/buffer.h"

struct process;

struct remote_memory {
    bool (*read)(void *context, uint64_t address, void *to, size_t size);
    void *context;
};

struct remote_memory remote_memory_of(struct process *process);

static inline bool remote_read(const struct remote_memory *memory, uint64_t address, void *to,
                               size_t size)
{
    return memory->read(memory->context, address, to, size);
}

/* What cannot be read is 0. */
uint64_t remote_uint(const struct remote_memory *memory, uint64_t address, size_t size);
uint64_t remote_pointer(const struct remote_memory *memory, uint64_t address);
bool remote_add_bytes(const struct remote_memory *memory, uint64_t address, size_t size,
                      struct buffer *out);
/* Adds a NUL-terminated string, without the NUL. */
bool remote_add_string(const struct remote_memory *memory, uint64_t address, struct buffer *out);

/* Keeps whole pages of another memory, for a burst of small reads. A zeroed one is empty. */
struct page_cache {
    struct remote_memory source;
    uint64_t pages[128]; /* the address after each; 0 for none */
    size_t page_size;
    char *bytes;
    uint64_t misses;
};

/* What it has read once does not change until it is cleared. */
struct remote_memory page_cache_open(struct page_cache *cache, struct remote_memory source);
/* The same with small parts of pages, for a few reads of scattered structures. */
struct remote_memory page_cache_open_fine(struct page_cache *cache, struct remote_memory source);
void page_cache_clear(struct page_cache *cache);
void page_cache_free(struct page_cache *cache);
/* Frees it, and gives back its source. */
struct remote_memory page_cache_close(struct page_cache *cache);
