/*
 * A reference to a young object is out of date after the next GC. So it is read again, and followed
 * in the process itself. What that finds counts only if no GC came meanwhile.
 */
#include "runtimes/coreclr/heap/tracer.h"

#include "base/allowance.h"

enum {
    TRIES = 5,
    MISSES_PER_CHECK = 128,
    MAX_PASSED = 1 << 20,
    COST_OF_PAGE = 32, /* in words */
    COST_OF_TYPE = 16 * COST_OF_PAGE,
    COST_OF_REGION = 8,
    COST_OF_LISTING = 64 * COST_OF_PAGE,
};

void live_view_free(struct live_view *live)
{
    VECTOR_FREE(&live->listing.regions.sorted);
    page_cache_free(&live->pages);
    id_map_free(&live->passed);
    VECTOR_FREE(&live->young);
    VECTOR_FREE(&live->found);
}

bool live_view_open(struct tracer *tracer)
{
    struct heap_reading *reading = tracer->reading;
    struct live_view *live = &tracer->live;
    live->is_over |= !live->allowance;
    if (live->is_open || live->is_over)
        return !live->is_over;
    if (!live->memory.read)
        live->memory = page_cache_open(&live->pages, reading->clr.memory);
    page_cache_clear(&live->pages);
    id_map_free(&live->passed);
    live->is_open = heap_list(reading, &live->listing) &&
                    live->listing.moves.of[2] == reading->moves.of[2] &&
                    spend(&live->allowance,
                          COST_OF_LISTING + live->listing.regions.sorted.count * COST_OF_REGION);
    live->checked_misses = live->pages.misses;
    live->is_over = !live->is_open;
    return live->is_open;
}

static uint64_t read_word(struct live_view *live, uint64_t address)
{
    uint64_t misses = live->pages.misses, word = remote_pointer(&live->memory, address);
    spend(&live->allowance, 1 + (live->pages.misses - misses) * COST_OF_PAGE);
    return word;
}

/* Whether all that was read is of the listing's time. If not, the view is closed. */
static bool confirm(struct tracer *tracer)
{
    const struct heap_reading *reading = tracer->reading;
    struct live_view *live = &tracer->live;
    struct gc_moves now;
    if (live->checked_misses != live->pages.misses)
        live->is_open = live_gc_moves(&reading->gc, &reading->clr.memory, &now) &&
                        now.of[0] == live->listing.moves.of[0];
    live->checked_misses = live->pages.misses;
    return live->is_open;
}

struct heap_type *live_view_type(struct tracer *tracer, uint64_t address, uint32_t *length)
{
    struct heap_reading *reading = tracer->reading;
    struct live_view *live = &tracer->live;
    uint64_t handle = read_word(live, address) & ~(uint64_t)MARK_BIT;
    struct heap_type *type = heap_types_find(&reading->types, handle);
    if (!type && handle && spend(&live->allowance, COST_OF_TYPE))
        type = heap_types_add(&reading->types, &reading->clr, handle, reading->gc.free_type);
    *length = type && type->item_size ? (uint32_t)read_word(live, address + HEAP_WORD) : 0;
    return handle == reading->gc.free_type ? NULL : type;
}

static bool find_record(struct tracer *tracer, uint64_t address, struct record *record)
{
    struct heap_reading *reading = tracer->reading;
    const struct gc_moves *now = &tracer->live.listing.moves;
    const struct heap_area *area = snapshot_find(&reading->snapshot, address);
    return area && area_is_valid_for(area, now, now) &&
           record_find(area, &reading->types, address, record);
}

static void offer(struct tracer *tracer, struct found_object object, enum slot_kind kind)
{
    struct live_view *live = &tracer->live;
    struct record record;
    if (!object.address || object.address % HEAP_WORD)
        return;
    if (find_record(tracer, object.address, &record)) {
        if (!record_is_reached(&record))
            live->is_over |= !VECTOR_PUSH(&live->found, object);
        return;
    }
    const struct gc_region *region = heap_listing_find(&live->listing, object.address);
    object.is_stray = region && region->generation >= OLDEST_SMALL_GENERATION;
    if (object.is_stray && kind == SLOT_EXACT)
        live->is_over |= !VECTOR_PUSH(&live->found, object);
    /* One that is in no region was allocated after they were listed. */
    else if ((region || kind == SLOT_EXACT) && !object.is_stray &&
             !id_map_get(&live->passed, object.address))
        live->is_over |= live->passed.count >= MAX_PASSED ||
                         !id_map_put(&live->passed, object.address, true) ||
                         !VECTOR_PUSH(&live->young, object);
}

static void pass_through(struct tracer *tracer, struct found_object object, enum slot_kind kind)
{
    struct live_view *live = &tracer->live;
    uint32_t length;
    const struct heap_type *type = live_view_type(tracer, object.address, &length);
    if (!type && kind == SLOT_EXACT) { /* its page may have been read before it was allocated */
        page_cache_clear(&live->pages);
        type = live_view_type(tracer, object.address, &length);
    }
    if (!type || !type->run_count)
        return;
    uint32_t path = holder_paths_follow(&tracer->reading->paths, object.link, type->id);
    struct reference_walk references = references_of(type, length);
    for (uint64_t word;
         live->allowance && !live->is_over && (word = references_next(&references));) {
        struct holder_link link = {path, type->id, heap_field_of(type, word)};
        uint64_t target = read_word(live, object.address + word * HEAP_WORD);
        offer(tracer, (struct found_object){target, link, false}, kind);
    }
}

static bool try_follow(struct tracer *tracer, uint64_t slot, enum slot_kind kind,
                       struct holder_link link)
{
    struct live_view *live = &tracer->live;
    live->young.count = live->found.count = 0;
    offer(tracer, (struct found_object){read_word(live, slot), link, false}, kind);
    for (size_t i = 0; i < live->young.count && live->allowance && !live->is_over; i++) {
        if (live->pages.misses - live->checked_misses > MISSES_PER_CHECK && !confirm(tracer))
            return false;
        pass_through(tracer, live->young.items[i], kind);
    }
    return confirm(tracer);
}

void live_view_follow(struct tracer *tracer, uint64_t slot, enum slot_kind kind,
                      const struct heap_area *owner, struct holder_link link)
{
    struct live_view *live = &tracer->live;
    for (int i = 0; i < TRIES && live_view_open(tracer); i++) {
        if (owner && !area_is_valid_for(owner, &live->listing.moves, &live->listing.moves))
            break;
        if (!try_follow(tracer, slot, kind, link))
            continue;
        VECTOR_FOR_EACH (object, &live->found)
            tracer_reach(tracer, *object);
        return;
    }
    tracer->reading->query->answer.lost_references += kind == SLOT_EXACT;
}

bool live_view_is_reached(struct tracer *tracer, uint64_t slot)
{
    for (int i = 0; i < TRIES && live_view_open(tracer); i++) {
        struct record record;
        uint64_t address = read_word(&tracer->live, slot);
        if (!confirm(tracer))
            continue;
        if (find_record(tracer, address, &record))
            return record_is_reached(&record);
        return id_map_get(&tracer->strays, address) || id_map_get(&tracer->live.passed, address);
    }
    return false;
}
