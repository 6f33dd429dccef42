/*
 * Tells where GCs have put objects among older ones. The GC's brick table has an entry for each
 * 4 KiB of the heap, which leads to an object there. It changes as a rule when another arrives.
 */
#pragma once

#include "runtimes/gc/gc_regions.h"

enum {
    BRICK_SIZE = 4096,
    WATCHED_SIZE = 4 << 20,
    WATCHED_BRICKS = WATCHED_SIZE / BRICK_SIZE,
};

struct brick_table {
    uint64_t lowest, highest, entries;
};

/* False before .NET 8, which does not tell where it is. */
bool brick_table_find(const struct live_gc *gc, const struct remote_memory *memory,
                      struct brick_table *table);

/* Of a range that lies within one multiple of WATCHED_SIZE and the next. It starts zeroed. */
struct brick_watch {
    uint16_t entries[WATCHED_BRICKS];
    bool has_changed[WATCHED_BRICKS];
    size_t change_count;
};

/* Reads the range's entries again. Those that differ below `watched_end` count as changes. */
bool brick_watch_update(struct brick_watch *watch, const struct brick_table *table,
                        const struct remote_memory *memory, struct heap_range range,
                        uint64_t watched_end);
/* The first part of a range that has changed, of at most so many bytes; or an empty one. */
struct heap_range brick_watch_next(const struct brick_watch *watch, struct heap_range range,
                                   uint64_t most);
void brick_watch_clear(struct brick_watch *watch, struct heap_range range);
