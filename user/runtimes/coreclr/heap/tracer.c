#include "runtimes/coreclr/heap/tracer.h"

enum {
    STEPS_PER_CHECK = 64 * 1024,
    MAX_STRAYS = 1 << 20,
};

void tracer_free(struct tracer *tracer)
{
    buffer_free(&tracer->next.entries);
    id_map_free(&tracer->strays);
    live_view_free(&tracer->live);
}

bool area_is_valid_for(const struct heap_area *area, const struct gc_moves *first,
                       const struct gc_moves *last)
{
    uint64_t moves = gc_moves_of(&area->first, area->generation);
    return first->of[0] >= area->known_since && gc_moves_of(first, area->generation) == moves &&
           gc_moves_of(last, area->generation) == moves;
}

static void enqueue(struct tracer *tracer, uint64_t address, uint32_t path)
{
    struct object_queue *queue = &tracer->next;
    packed_add_difference(&queue->entries, address / HEAP_WORD, &queue->address);
    packed_add_difference(&queue->entries, path, &queue->path);
}

static void reach_record(struct tracer *tracer, const struct heap_area *area, struct record *record,
                         struct holder_link link)
{
    struct holder_paths *paths = &tracer->reading->paths;
    if (record_is_reached(record))
        return;
    uint64_t size = heap_object_size(record->type, record->length);
    uint32_t path = holder_paths_follow(paths, link, record->type->id);
    record_set_reached(record);
    holder_paths_count(paths, path, record->type, area->generation, size);
    tracer->reading->done += size;
    if (record_has_references(record))
        enqueue(tracer, record->address, path);
}

/*
 * It came to its place after that was read. If that was before the young objects were read, the
 * census lacks it. Otherwise it may be among those.
 */
static void reach_stray(struct tracer *tracer, struct found_object found)
{
    struct heap_reading *reading = tracer->reading;
    uint32_t length;
    if (id_map_get(&tracer->strays, found.address))
        return;
    struct heap_type *type =
        live_view_open(tracer) ? live_view_type(tracer, found.address, &length) : NULL;
    const struct gc_region *region = heap_listing_find(&tracer->live.listing, found.address);
    if (!type || !region || tracer->strays.count >= MAX_STRAYS ||
        !id_map_put(&tracer->strays, found.address, true)) {
        reading->query->answer.lost_references++;
        return;
    }
    uint32_t path = holder_paths_follow(&reading->paths, found.link, type->id);
    if (tracer->live.listing.moves.of[1] == reading->moves.of[1]) {
        heap_amount_add(&type->counted[region->generation], heap_object_size(type, length));
        holder_paths_count(&reading->paths, path, type, region->generation,
                           heap_object_size(type, length));
    } else {
        reading->query->answer.lost_references++;
    }
    if (type->run_count)
        enqueue(tracer, found.address, path);
}

void tracer_reach(struct tracer *tracer, struct found_object found)
{
    struct heap_reading *reading = tracer->reading;
    const struct heap_area *area = snapshot_find(&reading->snapshot, found.address);
    struct record record;
    if (found.is_stray || !area || !record_find(area, &reading->types, found.address, &record))
        reach_stray(tracer, found);
    else
        reach_record(tracer, area, &record, found.link);
}

static bool may_go_on(struct tracer *tracer)
{
    struct heap_reading *reading = tracer->reading;
    if (++tracer->steps % STEPS_PER_CHECK == 0) {
        heap_may_go_on(reading, HEAP_TRACING);
        heap_has_room(reading, tracer->current_size + tracer->next.entries.size +
                                   (tracer->strays.capacity + tracer->live.passed.capacity) *
                                       sizeof(struct id_entry));
    }
    return !reading->is_stopped && reading->query->answer.gap == HOLDERS_FOUND;
}

static bool is_large_now(struct tracer *tracer, uint64_t address)
{
    const struct gc_region *region =
        live_view_open(tracer) ? heap_listing_find(&tracer->live.listing, address) : NULL;
    return region && region->generation > OLDEST_SMALL_GENERATION;
}

/* A young object may have moved, so its field cannot be read again. But a large one stays. */
void tracer_follow(struct tracer *tracer, const struct heap_area *area, const struct record *record,
                   struct holder_link link)
{
    struct heap_reading *reading = tracer->reading;
    const struct heap_area *target = snapshot_find(&reading->snapshot, record->target);
    bool is_valid = target && area_is_valid_for(target, &area->first, &area->last);
    struct record next;
    if (is_valid && record_find(target, &reading->types, record->target, &next))
        reach_record(tracer, target, &next, link);
    else if (is_valid ? target->generation >= OLDEST_SMALL_GENERATION
                      : !target && area->generation < OLDEST_SMALL_GENERATION &&
                            is_large_now(tracer, record->target))
        reach_stray(tracer, (struct found_object){record->target, link, true});
    else
        live_view_follow(tracer, record->address + record->word * HEAP_WORD, SLOT_EXACT, area,
                         link);
}

static void expand_record(struct tracer *tracer, const struct heap_area *area,
                          struct record *record, uint32_t path)
{
    while (record_next_reference(record) && may_go_on(tracer))
        tracer_follow(tracer, area, record,
                      (struct holder_link){path, record->type->id,
                                           heap_field_of(record->type, record->word)});
}

static void expand_stray(struct tracer *tracer, uint64_t address, uint32_t path)
{
    uint32_t length = 0;
    const struct heap_type *type =
        live_view_open(tracer) ? live_view_type(tracer, address, &length) : NULL;
    if (!type)
        return;
    struct reference_walk references = references_of(type, length);
    for (uint64_t word;
         (word = references_next(&references)) && may_go_on(tracer) && !tracer->live.is_over;)
        live_view_follow(tracer, address + word * HEAP_WORD, SLOT_EXACT, NULL,
                         (struct holder_link){path, type->id, heap_field_of(type, word)});
}

static void expand(struct tracer *tracer, uint64_t address, uint32_t path)
{
    struct heap_reading *reading = tracer->reading;
    const struct heap_area *area = snapshot_find(&reading->snapshot, address);
    struct record record;
    if (id_map_get(&tracer->strays, address))
        expand_stray(tracer, address, path);
    else if (area && record_find(area, &reading->types, address, &record))
        expand_record(tracer, area, &record, path);
}

void tracer_run(struct tracer *tracer)
{
    SCOPED_BUFFER(current);
    while (tracer->next.entries.size && may_go_on(tracer)) {
        struct buffer spare = current;
        current = tracer->next.entries;
        buffer_truncate(&spare, 0);
        tracer->next = (struct object_queue){.entries = spare};
        tracer->current_size = current.size;
        uint64_t address = 0, path = 0;
        for (struct cursor entries = cursor_over(buffer_span(&current));
             cursor_left(&entries) && may_go_on(tracer);) {
            packed_next_sum(&entries, &address);
            expand(tracer, address * HEAP_WORD, (uint32_t)packed_next_sum(&entries, &path));
        }
        if (current.failed || tracer->next.entries.failed)
            tracer->reading->query->answer.gap = HOLDERS_TOO_LARGE;
    }
    tracer->current_size = 0;
}
