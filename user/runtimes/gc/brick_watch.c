#include "runtimes/gc/brick_watch.h"

enum {
    BOOKKEEPING_BOUNDS = 24, /* and then the brick table */
};

bool brick_table_find(const struct live_gc *gc, const struct remote_memory *memory,
                      struct brick_table *table)
{
    uint64_t bookkeeping = live_gc_bookkeeping(gc, memory);
    return bookkeeping &&
           remote_read(memory, bookkeeping + BOOKKEEPING_BOUNDS, table, sizeof(*table)) &&
           table->lowest % BRICK_SIZE == 0 && table->lowest < table->highest && table->entries;
}

static size_t index_of(uint64_t address)
{
    return address % WATCHED_SIZE / BRICK_SIZE;
}

static void mark(struct brick_watch *watch, size_t index, bool has_changed)
{
    watch->change_count += (size_t)has_changed - watch->has_changed[index];
    watch->has_changed[index] = has_changed;
}

/* The brick before a change counts too: an arrival that starts there may leave its entry as it was.
 */
bool brick_watch_update(struct brick_watch *watch, const struct brick_table *table,
                        const struct remote_memory *memory, struct heap_range range,
                        uint64_t watched_end)
{
    uint16_t entries[WATCHED_BRICKS];
    size_t first = index_of(range.start), count = index_of(range.end - 1) + 1 - first;
    if (range.start < table->lowest || range.end > table->highest ||
        !remote_read(memory,
                     table->entries + (range.start - table->lowest) / BRICK_SIZE * sizeof(*entries),
                     entries + first, count * sizeof(*entries)))
        return false;
    if (memcmp(watch->entries + first, entries + first, count * sizeof(*entries)) == 0)
        return true;
    size_t watched = watched_end > range.start ? index_of(watched_end - 1) + 1 : 0;
    for (size_t i = first; i < first + count && i < watched; i++) {
        if (entries[i] != watch->entries[i]) {
            mark(watch, i > first ? i - 1 : i, true);
            mark(watch, i, true);
        }
    }
    memcpy(watch->entries + first, entries + first, count * sizeof(*entries));
    return true;
}

static uint64_t next_brick(uint64_t address)
{
    return address - address % BRICK_SIZE + BRICK_SIZE;
}

struct heap_range brick_watch_next(const struct brick_watch *watch, struct heap_range range,
                                   uint64_t most)
{
    uint64_t start = watch->change_count ? range.start : range.end;
    while (start < range.end && !watch->has_changed[index_of(start)])
        start = next_brick(start);
    uint64_t end = start;
    while (end < range.end && end - start < most && watch->has_changed[index_of(end)])
        end = next_brick(end);
    return start < range.end ? (struct heap_range){start, end < range.end ? end : range.end}
                             : (struct heap_range){range.end, range.end};
}

void brick_watch_clear(struct brick_watch *watch, struct heap_range range)
{
    for (uint64_t at = range.start; at < range.end; at = next_brick(at))
        mark(watch, index_of(at), false);
}
