/*
 * The function that tells an object's generation uses a shift and a map. Its code differs with each
 * compiler, so they are told from its other variables by their values.
 */
#include "runtimes/gc/gc_layout.h"

#include "runtimes/gc/brick_watch.h"

enum {
    SMALLEST_SHIFT = 16,
    LARGEST_SHIFT = 36,
    GENERATION_BITS = 3,
    CHECKED_REGIONS = 64,
};

static bool tells_generations(const struct remote_memory *memory, const struct gc_regions *regions,
                              uint64_t map, uint64_t shift)
{
    size_t step = regions->sorted.count / CHECKED_REGIONS + 1;
    for (size_t i = 0; i < regions->sorted.count; i += step) {
        const struct gc_region *region = &regions->sorted.items[i];
        uint8_t entry;
        if (!remote_read(memory, map + (region->start >> shift), &entry, sizeof(entry)) ||
            (entry & GENERATION_BITS) != (region->generation < OLDEST_SMALL_GENERATION
                                              ? region->generation
                                              : OLDEST_SMALL_GENERATION))
            return false;
    }
    return true;
}

static void find_region_map(const struct live_gc *gc, const struct remote_memory *memory,
                            const struct gc_regions *regions, struct heap_layout *layout)
{
    const uint64_t *variables = gc->by_mode[live_gc_is_server(gc)].of_generations;
    struct heap_range tables = live_gc_tables(gc, memory);
    uint64_t values[GENERATION_VARIABLES] = {0};
    for (size_t i = 0; i < GENERATION_VARIABLES && variables[i]; i++) {
        values[i] = remote_pointer(memory, variables[i]);
        if (values[i] >= SMALLEST_SHIFT && values[i] <= LARGEST_SHIFT)
            layout->region_shift = values[i];
    }
    for (size_t i = 0; i < GENERATION_VARIABLES && layout->region_shift; i++) {
        uint64_t first = values[i] + (layout->lowest >> layout->region_shift);
        if (first >= tables.start && first < tables.end &&
            tells_generations(memory, regions, values[i], layout->region_shift))
            layout->region_map = values[i];
    }
}

bool gc_layout_read(const struct live_gc *gc, const struct remote_memory *memory,
                    struct heap_layout *layout)
{
    struct gc_regions regions = {0};
    struct brick_table bricks;
    struct gc_moves before, after;
    struct page_cache cache;
    struct remote_memory cached = page_cache_open(&cache, *memory);
    *layout = (struct heap_layout){.settings = gc->by_mode[live_gc_is_server(gc)].settings,
                                   .mark_array = live_gc_mark_array(gc, memory)};
    bool is_read = live_gc_has_counters(gc) && live_gc_moves(gc, memory, &before) &&
                   gc_regions_read(gc, &cached, GENERATION_COUNT - 1, &regions);
    if (is_read && !regions.are_segments && brick_table_find(gc, memory, &bricks)) {
        layout->lowest = bricks.lowest;
        layout->bricks = bricks.entries;
        find_region_map(gc, &cached, &regions, layout);
    }
    VECTOR_FREE(&regions.sorted);
    page_cache_free(&cache);
    /* A GC meanwhile could only have hidden the map. */
    return is_read && (layout->region_map ||
                       (!live_gc_is_changing(gc, memory) && live_gc_moves(gc, memory, &after) &&
                        after.of[0] == before.of[0]));
}
