#include "runtimes/gc/gc_extent.h"

#include "runtimes/gc/brick_watch.h"

static bool reserve(struct heap_extent *extent, uint64_t start, uint64_t end)
{
    return VECTOR_PUSH(&extent->reserved.areas, (struct memory_area){start, end, MEMORY_GC, false});
}

/* Free regions are in no list, but they lie among the others. */
static bool add_reserved(const struct live_gc *gc, const struct remote_memory *memory,
                         const struct gc_regions *regions, struct heap_extent *extent)
{
    struct brick_table bounds = {0};
    bool has_memory = true;
    if (regions->are_segments) {
        VECTOR_FOR_EACH (segment, &regions->sorted)
            has_memory &= reserve(extent, segment->start,
                                  segment->limit > segment->end ? segment->limit : segment->end);
        return has_memory;
    }
    if (!brick_table_find(gc, memory, &bounds))
        return reserve(extent, regions->sorted.items[0].start,
                       regions->sorted.items[regions->sorted.count - 1].end);
    struct heap_range tables = live_gc_tables(gc, memory);
    has_memory =
        reserve(extent, bounds.lowest, bounds.highest) && reserve(extent, tables.start, tables.end);
    VECTOR_SORT(&extent->reserved.areas, compare_first_u64);
    return has_memory;
}

bool gc_extent_read(const struct live_gc *gc, const struct remote_memory *memory,
                    struct heap_extent *extent)
{
    struct gc_regions regions = {0};
    struct page_cache cache;
    struct remote_memory cached = page_cache_open(&cache, *memory);
    bool is_read = !live_gc_is_changing(gc, memory) &&
                   gc_regions_read(gc, &cached, GENERATION_COUNT - 1, &regions) &&
                   regions.sorted.count && !live_gc_is_changing(gc, memory) &&
                   add_reserved(gc, memory, &regions, extent);
    VECTOR_FOR_EACH (region, &regions.sorted)
        extent->generations[region->generation] +=
            is_read ? (int64_t)(region->end - region->start) : 0;
    VECTOR_FREE(&regions.sorted);
    page_cache_free(&cache);
    return is_read;
}
