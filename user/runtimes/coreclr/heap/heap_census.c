/*
 * Reads the old generations first, since they stay in place, and the young ones last. What a GC
 * moves meanwhile is read again.
 */
#include "runtimes/coreclr/heap/heap_reading.h"

enum {
    LISTING_TRIES = 100,
    YOUNG_TRIES = 12,
};

void heap_reading_free(struct heap_reading *reading)
{
    heap_types_free(&reading->types);
    snapshot_free(&reading->snapshot);
    holder_paths_free(&reading->paths);
    VECTOR_FREE(&reading->singletons.call_sites);
    reading->singletons.container = NULL;
}

bool heap_may_go_on(struct heap_reading *reading, enum heap_phase phase)
{
    const struct heap_query *query = reading->query;
    reading->is_stopped =
        reading->is_stopped || !query->progress(query->context, phase, reading->done, reading->all);
    return !reading->is_stopped;
}

bool heap_await_moves(struct heap_reading *reading, struct gc_moves *moves)
{
    while (!live_gc_moves(&reading->gc, &reading->clr.memory, moves))
        if (!heap_may_go_on(reading, HEAP_WAITING))
            return false;
    return true;
}

bool heap_list(struct heap_reading *reading, struct heap_listing *listing)
{
    for (int i = 0; i < LISTING_TRIES && heap_await_moves(reading, &listing->moves); i++) {
        struct page_cache cache;
        struct remote_memory cached = page_cache_open(&cache, reading->clr.memory);
        struct gc_moves after;
        VECTOR_FREE(&listing->regions.sorted);
        bool is_read = gc_regions_read(&reading->gc, &cached, FROZEN_GENERATION, &listing->regions);
        page_cache_free(&cache);
        if (is_read && live_gc_moves(&reading->gc, &reading->clr.memory, &after) &&
            after.of[0] == listing->moves.of[0])
            return true;
        if (!is_read && !heap_may_go_on(reading, HEAP_WAITING))
            break;
    }
    return false;
}

const struct gc_region *heap_listing_find(const struct heap_listing *listing, uint64_t address)
{
    const struct gc_region *regions = listing->regions.sorted.items;
    size_t rank = VECTOR_RANK(&listing->regions.sorted, address);
    return rank && address < regions[rank - 1].end ? &regions[rank - 1] : NULL;
}

bool heap_has_room(struct heap_reading *reading, uint64_t more)
{
    uint64_t size = reading->snapshot.size + reading->types.size +
                    holder_paths_size(&reading->paths) + reading->spare_size;
    if (size + more > reading->query->most_memory && reading->query->answer.gap == HOLDERS_FOUND)
        reading->query->answer.gap = HOLDERS_TOO_LARGE;
    return reading->query->answer.gap == HOLDERS_FOUND;
}

struct census {
    struct heap_reading *reading;
    struct heap_listing first, now;
    bool may_give_up; /* at a GC that compacts all */
};

static bool add_area(struct census *census, struct heap_area area)
{
    struct heap_reading *reading = census->reading;
    area.first = census->now.moves;
    bool is_whole = area_walk(reading, &area);
    if (!snapshot_add(&reading->snapshot, &area))
        reading->query->answer.gap = HOLDERS_TOO_LARGE;
    if (!heap_has_room(reading, 0))
        snapshot_forget_records(&reading->snapshot);
    return is_whole;
}

/* Its part up to the next area that was read already, or up to its end in the first listing. */
static struct heap_area next_unread(const struct census *census, struct gc_region region)
{
    const struct snapshot *snapshot = &census->reading->snapshot;
    const struct heap_area *next;
    while ((next = snapshot_after(snapshot, region.start)) && next->start <= region.start)
        region.start = next->end;
    struct heap_area area = {region.start,
                             next && next->start < region.end ? next->start : region.end,
                             region.generation, .known_since = census->now.moves.of[0]};
    const struct gc_region *before = heap_listing_find(&census->first, area.start);
    if (before && before->generation == area.generation &&
        gc_moves_of(&census->first.moves, area.generation) ==
            gc_moves_of(&census->now.moves, area.generation)) {
        area.end = before->end < area.end ? before->end : area.end;
        area.known_since = census->first.moves.of[0];
    }
    return area;
}

/* False if a GC has moved them. 2 stands for all older generations too. */
static bool walk_generation(struct census *census, unsigned generation)
{
    struct heap_reading *reading = census->reading;
    bool is_whole = true;
    VECTOR_FOR_EACH (each, &census->now.regions.sorted) {
        struct gc_region region = *each;
        if (region.generation != generation &&
            (region.generation < generation || generation < OLDEST_SMALL_GENERATION))
            continue;
        for (struct heap_area area; is_whole && !reading->is_stopped && reading->allowance &&
                                    (area = next_unread(census, region)).start < region.end;
             region.start = area.end)
            is_whole = add_area(census, area);
    }
    return is_whole;
}

static void forget_generation(struct heap_reading *reading, unsigned generation)
{
    VECTOR_FOR_EACH (area, &reading->snapshot.areas)
        if (area->generation == generation)
            snapshot_drop(&reading->snapshot, area);
    VECTOR_FOR_EACH (type, &reading->types.all)
        (*type)->counted[generation] = (struct heap_amount){0};
}

/* Old objects that a background GC has freed stay counted, but their place may have others now. */
static void forget_moved(struct census *census, const struct gc_moves *before)
{
    struct heap_reading *reading = census->reading;
    for (unsigned young = 0; young < OLDEST_SMALL_GENERATION; young++)
        if (before->of[young] != census->now.moves.of[young])
            forget_generation(reading, young);
    VECTOR_FOR_EACH (area, &reading->snapshot.areas) {
        const struct gc_region *region = heap_listing_find(&census->now, area->start);
        if (!region || region->generation != area->generation)
            snapshot_drop(&reading->snapshot, area);
    }
    snapshot_sort(&reading->snapshot);
}

static uint64_t size_of(const struct heap_listing *listing)
{
    uint64_t size = 0;
    VECTOR_FOR_EACH (region, &listing->regions.sorted)
        size += region->end - region->start;
    return size;
}

static uint64_t count_unread(const struct census *census)
{
    uint64_t unread = 0;
    VECTOR_FOR_EACH (area, &census->reading->snapshot.areas)
        unread += area->unread;
    VECTOR_FOR_EACH (each, &census->now.regions.sorted) {
        struct gc_region region = *each;
        for (struct heap_area area; (area = next_unread(census, region)).start < region.end;
             region.start = area.end)
            unread += area.end - area.start;
    }
    return unread;
}

/* False if it had to stop, or to give up. */
static bool try_census(struct census *census)
{
    struct heap_reading *reading = census->reading;
    struct heap_answer *answer = &reading->query->answer;
    if (!heap_list(reading, &census->first))
        return false;
    reading->done = 0;
    reading->all = size_of(&census->first);
    census->now.moves = census->first.moves;
    answer->has_young_gap = true;
    for (int i = 0; i < YOUNG_TRIES && answer->has_young_gap; i++) {
        struct gc_moves before = census->now.moves;
        if (!heap_list(reading, &census->now))
            return false;
        if (census->now.moves.of[2] != census->first.moves.of[2]) {
            if (census->may_give_up)
                return false;
            answer->was_compacted = true;
            answer->gap = HOLDERS_MOVED;
        }
        forget_moved(census, &before);
        answer->has_young_gap = !walk_generation(census, OLDEST_SMALL_GENERATION) ||
                                !walk_generation(census, 1) || !walk_generation(census, 0);
        snapshot_sort(&reading->snapshot);
    }
    reading->moves = census->now.moves;
    answer->collections = census->now.moves.of[0] - census->first.moves.of[0];
    answer->unread_bytes = count_unread(census);
    return !reading->is_stopped;
}

bool heap_census_take(struct heap_reading *reading, bool may_give_up)
{
    struct census census = {.reading = reading, .may_give_up = may_give_up};
    reading->allowance = reading->query->most_bytes;
    bool is_done = try_census(&census);
    VECTOR_FREE(&census.first.regions.sorted);
    VECTOR_FREE(&census.now.regions.sorted);
    return is_done;
}
