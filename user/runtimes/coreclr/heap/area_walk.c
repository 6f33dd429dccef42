/* Goes from object to object, in copies that were each made between two GCs. */
#include "runtimes/coreclr/heap/heap_reading.h"

#include "base/allowance.h"

enum {
    LARGEST_WINDOW = 256 << 10,
    SMALLEST_WINDOW = 4 << 10, /* after a large object, another is likely */
    COST_OF_TYPE = 32 << 10,   /* in bytes */
    ADDRESS_BITS = 57,
    TRIES = 1000,
};

struct walk {
    struct heap_reading *reading;
    struct heap_area *area;
    struct record_writer writer;
    char *copy;
    uint64_t start, end; /* of what the copy holds */
    bool has_moved;
};

/* A GC that leaves this generation in place may still fill its gaps, so none may overlap a copy. */
static bool read_between_gcs(struct walk *walk, uint64_t address, size_t size)
{
    struct heap_reading *reading = walk->reading;
    struct heap_area *area = walk->area;
    for (int i = 0; i < TRIES && spend(&reading->allowance, size + SMALLEST_WINDOW); i++) {
        struct gc_moves after;
        bool is_read = remote_read(&reading->clr.memory, address, walk->copy, size);
        bool is_calm = live_gc_moves(&reading->gc, &reading->clr.memory, &after);
        if (is_calm && after.of[0] == area->last.of[0])
            return is_read;
        if (!is_calm && !heap_await_moves(reading, &after))
            return false;
        walk->has_moved =
            gc_moves_of(&after, area->generation) != gc_moves_of(&area->first, area->generation);
        if (walk->has_moved)
            return false;
        area->last = after;
    }
    return false;
}

static bool move_window(struct walk *walk, uint64_t address)
{
    struct heap_reading *reading = walk->reading;
    uint64_t last = walk->end - walk->start, left = walk->area->end - address;
    uint64_t size = !last                                   ? LARGEST_WINDOW
                    : address > walk->end + SMALLEST_WINDOW ? SMALLEST_WINDOW
                                                            : 2 * last;
    size = size < LARGEST_WINDOW ? size : LARGEST_WINDOW;
    size = size < left ? size : left;
    reading->done += address - walk->start;
    walk->start = walk->end = address;
    if (reading->query->answer.gap == HOLDERS_FOUND)
        heap_has_room(reading, heap_area_size(walk->area));
    if (!heap_may_go_on(reading, HEAP_COUNTING))
        return false;
    /* A background GC gives back the end of a region, so try for less before giving up. */
    if (!read_between_gcs(walk, address, size) &&
        (walk->has_moved || size <= SMALLEST_WINDOW ||
         !read_between_gcs(walk, address, size = SMALLEST_WINDOW)))
        return false;
    walk->end = address + size;
    return true;
}

static inline bool hold(struct walk *walk, uint64_t address, size_t size)
{
    return address + size <= walk->end ||
           (move_window(walk, address) && address + size <= walk->end);
}

static inline uint64_t word_at(const struct walk *walk, uint64_t address)
{
    return span_uint((struct span){walk->copy, walk->end - walk->start}, address - walk->start,
                     HEAP_WORD);
}

static bool has_records(const struct walk *walk)
{
    return walk->reading->query->answer.gap == HOLDERS_FOUND;
}

static bool add_record(struct walk *walk, uint64_t address, const struct heap_type *type,
                       uint32_t length)
{
    struct reference_walk references = references_of(type, length);
    bool is_whole = true;
    if (type->singleton_offset)
        singletons_add(&walk->reading->singletons, address);
    record_begin(&walk->writer, address, type, length);
    for (uint64_t word; has_records(walk) && (word = references_next(&references));) {
        if (!(is_whole = hold(walk, address + word * HEAP_WORD, HEAP_WORD)))
            break;
        uint64_t target = word_at(walk, address + word * HEAP_WORD);
        if (target && !(target % HEAP_WORD | target >> ADDRESS_BITS))
            record_add_reference(&walk->writer, word, target);
    }
    record_end(&walk->writer);
    return is_whole;
}

/* Where the walk has lost its way, only a type that it has met already is taken for one. */
static struct heap_type *type_of(struct walk *walk, uint64_t word, bool is_lost)
{
    struct heap_reading *reading = walk->reading;
    struct heap_type *type = heap_types_find(&reading->types, word);
    if (type || is_lost || !spend(&reading->allowance, COST_OF_TYPE))
        return type;
    if ((type = heap_types_add(&reading->types, &reading->clr, word, reading->gc.free_type)))
        singletons_learn_type(&reading->singletons, &reading->clr, type);
    return type;
}

/* Returns how far it came. Threads leave zeros where they have yet to allocate. */
static uint64_t walk_objects(struct walk *walk)
{
    struct heap_area *area = walk->area;
    uint64_t at = area->start;
    bool is_lost = false;
    while (area->end - at >= SMALLEST_OBJECT_SIZE && hold(walk, at, 2UL * HEAP_WORD)) {
        uint64_t word = word_at(walk, at);
        bool is_gap = !(uint32_t)word; /* or the header before an object */
        struct heap_type *type = is_gap ? NULL : type_of(walk, word, is_lost);
        uint32_t length = type && type->item_size ? (uint32_t)word_at(walk, at + HEAP_WORD) : 0;
        uint64_t size = type ? heap_object_size(type, length) : HEAP_WORD;
        if (!type || size > area->end - at) {
            is_lost |= !is_gap;
            area->unread += is_lost ? HEAP_WORD : 0;
            at += HEAP_WORD;
            continue;
        }
        is_lost = false;
        heap_amount_add(&type->counted[area->generation], size);
        if (word != walk->reading->gc.free_type && has_records(walk) &&
            !add_record(walk, at, type, length))
            return at + size;
        at += size;
    }
    return at;
}

bool area_walk(struct heap_reading *reading, struct heap_area *area)
{
    struct walk walk = {reading,     area,        {.area = area}, malloc(LARGEST_WINDOW),
                        area->start, area->start, false};
    area->last = area->first;
    uint64_t end = walk.copy ? walk_objects(&walk) : area->start;
    reading->done += area->end - walk.start;
    area->unread += area->end - end < SMALLEST_OBJECT_SIZE ? 0 : area->end - end;
    free(walk.copy);
    return !walk.has_moved;
}
