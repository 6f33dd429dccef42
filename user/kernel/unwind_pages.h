/* The kernel's memory for unwind tables, which grows by blocks. */
#pragma once

#include "base/span.h"
#include "bpf/abi/unwind_tables.h"

#include <stdint.h>

enum {
    MAX_UNWIND_PAGES = MAX_UNWIND_BLOCKS * PAGES_PER_BLOCK,
};

struct page_run {
    uint32_t first, count;
};

/* A zeroed one has none. */
struct unwind_pages {
    int outer; /* the map of blocks */
    int blocks[MAX_UNWIND_BLOCKS];
    uint32_t count, used;
    uint32_t next; /* where the search for free ones goes on */
    int error;     /* why the kernel refused the last block; or 0 */
    bool is_used[MAX_UNWIND_PAGES];
};

void unwind_pages_close(struct unwind_pages *pages);
/* Adds a block. False if there are as many as can be, or else with `error` set. */
bool unwind_pages_grow(struct unwind_pages *pages);
/* False if the blocks that there are have no room. */
bool unwind_pages_store(struct unwind_pages *pages, struct span bytes, struct page_run *stored);
void unwind_pages_release(struct unwind_pages *pages, struct page_run run);
bool unwind_pages_read(const struct unwind_pages *pages, uint32_t index, union unwind_page *page);

static inline uint32_t unwind_pages_for(size_t size)
{
    return (uint32_t)((size + sizeof(union unwind_page) - 1) / sizeof(union unwind_page));
}
