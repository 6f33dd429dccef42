#include "runtimes/gc/gc_regions.h"

#include "base/cursor.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_HEAPS = 1024,
    MAX_REGIONS = 64 * 1024,
    /* Words of the table, GcDacVars. */
    TABLE_VERSION = 0, /* in its first byte */
    TABLE_GENERATION_SIZE = 1,
    TABLE_GENERATION_COUNT = 2,
    TABLE_HEAP_COUNT = 22,
    TABLE_HEAPS = 23,
    TABLE_CHANGES_UNDER_WAY = 24,
    TABLE_HEAP_OFFSETS = 30,
    TABLE_BOOKKEEPING = 32, /* from version 2 */
    BOOKKEEPING_SIZE = 8,   /* an offset in that */
    LARGEST_GENERATION = 1024,
    COMPACTION_REASONS = 11,
    FULL_COUNTS_BEFORE_BACKGROUND = 2, /* of compacting GCs, and of blocking ones */
    READY_LISTS = 2, /* of the finalizer queue, which has a list for each generation first */
    /* A generation. */
    FIRST_REGION = 56,
    FIRST_OBJECT = 64, /* only with segments */
    /* A region, or heap_segment. */
    REGION_END = 0,
    REGION_LIMIT = 16,
    REGION_START = 32,
    REGION_FLAGS = 40,
    REGION_NEXT = 48,
    IS_FROZEN = 1,
};

/* The workstation GC's is a word of the table. A server heap has it at one of a list of offsets. */
struct heap_variable {
    size_t word, offset;
};

static const struct heap_variable generations = {GC_TABLE_GENERATIONS, 18},
                                  current_region = {10, 1}, current_end = {15, 0},
                                  compactions = {26, 5}, finalizer_queue = {18, 2},
                                  mark_array = {8, 12};

static uint64_t count_heaps(const struct live_gc *gc, const struct remote_memory *memory)
{
    uint64_t count =
        live_gc_is_server(gc) ? remote_uint(memory, gc->table[TABLE_HEAP_COUNT], 4) : 1;
    return count <= MAX_HEAPS ? count : 0;
}

static uint64_t address_of(const struct live_gc *gc, const struct remote_memory *memory,
                           uint64_t heap, struct heap_variable variable)
{
    if (!live_gc_is_server(gc))
        return gc->table[variable.word];
    return remote_pointer(memory, remote_pointer(memory, gc->table[TABLE_HEAPS]) + heap * WORD) +
           remote_uint(memory, gc->table[TABLE_HEAP_OFFSETS] + variable.offset * 4, 4);
}

bool live_gc_set_variables(struct live_gc *gc, const struct gc_heaps *heaps, uint64_t bias)
{
    bool is_found = heaps->count;
    for (size_t i = 0; is_found && i < COUNT_OF(heaps->items); i++) {
        const struct gc_heap *heap = &heaps->items[i % heaps->count];
        struct array_getter counts = heap->counts;
        struct gc_variables *variables = &gc->by_mode[!counts.array];
        gc->pause_flags[i] = bias + heap->pause_flag;
        gc->settings[i] = variables->settings = bias + heap->settings;
        gc->counters[!counts.array] = (struct gc_counters){
            bias + counts.variable, (counts.array ? bias + counts.array : 0) + counts.offset,
            counts.variable ? counts.stride : 0};
        for (size_t each = 0; each < GENERATION_VARIABLES && heap->of_generations[each]; each++)
            variables->of_generations[each] = bias + heap->of_generations[each];
        is_found = heap->pause_flag;
    }
    return is_found;
}

bool live_gc_read_table(struct live_gc *gc, const struct remote_memory *memory, uint64_t address)
{
    return remote_read(memory, address, gc->table, sizeof(gc->table)) &&
           gc->table[TABLE_GENERATION_COUNT] == GENERATION_COUNT &&
           gc->table[TABLE_GENERATION_SIZE] - FIRST_OBJECT < LARGEST_GENERATION &&
           count_heaps(gc, memory);
}

uint64_t live_gc_bookkeeping(const struct live_gc *gc, const struct remote_memory *memory)
{
    return (uint8_t)gc->table[TABLE_VERSION] >= 2
               ? remote_pointer(memory, gc->table[TABLE_BOOKKEEPING])
               : 0;
}

struct heap_range live_gc_tables(const struct live_gc *gc, const struct remote_memory *memory)
{
    uint64_t start = live_gc_bookkeeping(gc, memory);
    return (struct heap_range){start, start + remote_pointer(memory, start + BOOKKEEPING_SIZE)};
}

uint64_t live_gc_mark_array(const struct live_gc *gc, const struct remote_memory *memory)
{
    return address_of(gc, memory, 0, mark_array);
}

bool live_gc_is_changing(const struct live_gc *gc, const struct remote_memory *memory)
{
    return remote_uint(memory, gc->table[TABLE_CHANGES_UNDER_WAY], 4);
}

static bool is_paused(const struct live_gc *gc, const struct remote_memory *memory)
{
    return remote_uint(memory, gc->pause_flags[0], 1) || remote_uint(memory, gc->pause_flags[1], 1);
}

/* During a background GC, others leave its index in place. So compactions are counted too. */
uint64_t live_gc_clock(const struct live_gc *gc, const struct remote_memory *memory)
{
    if (is_paused(gc, memory))
        return 0;
    uint64_t index =
                 remote_pointer(memory, gc->settings[0]) + remote_pointer(memory, gc->settings[1]),
             count = 0;
    for (uint64_t heap = count_heaps(gc, memory); heap-- > 0;) {
        uint64_t by_reason[COMPACTION_REASONS] = {0};
        remote_read(memory, address_of(gc, memory, heap, compactions), by_reason,
                    sizeof(by_reason));
        for (size_t i = 0; i < COUNT_OF(by_reason); i++)
            count += by_reason[i];
    }
    return is_paused(gc, memory) ? 0 : (index << 32) + (count << 1) + 1;
}

bool live_gc_has_counters(const struct live_gc *gc)
{
    return gc->counters[live_gc_is_server(gc)].stride;
}

/* A GC counts itself for generation 0 first, within its pause and before it moves anything. */
bool live_gc_moves(const struct live_gc *gc, const struct remote_memory *memory,
                   struct gc_moves *moves)
{
    const struct gc_counters *counters = &gc->counters[live_gc_is_server(gc)];
    uint64_t first = counters->first;
    if (live_gc_is_server(gc))
        first += remote_pointer(memory, remote_pointer(memory, gc->table[TABLE_HEAPS]));
    uint64_t before = remote_pointer(memory, first);
    if (is_paused(gc, memory))
        return false;
    moves->of[1] = remote_pointer(memory, first + counters->stride);
    moves->of[2] = remote_pointer(memory, counters->background -
                                              (uint64_t)FULL_COUNTS_BEFORE_BACKGROUND * WORD);
    return remote_read(memory, first, &moves->of[0], WORD) && moves->of[0] == before;
}

bool live_gc_finalizer_queue(const struct live_gc *gc, const struct remote_memory *memory,
                             uint64_t heap, struct heap_range *slots)
{
    if (heap >= count_heaps(gc, memory))
        return false;
    uint64_t ends = remote_pointer(memory, address_of(gc, memory, heap, finalizer_queue));
    slots->start = remote_pointer(memory, ends + (GENERATION_COUNT - 1UL) * WORD);
    slots->end = remote_pointer(memory, ends + (GENERATION_COUNT - 1UL + READY_LISTS) * WORD);
    return true;
}

struct listing {
    const struct remote_memory *memory;
    struct gc_regions *regions;
    unsigned oldest;
    size_t visited;
    /* Of one heap. */
    uint64_t current, current_end; /* the region in which it allocates does not know its end */
    uint64_t young_starts[OLDEST_SMALL_GENERATION]; /* in that one, if it is a segment */
};

static bool add(struct listing *listing, struct gc_region region)
{
    return region.start == region.end ||
           (region.start < region.end && region.end <= INT64_MAX && region.start % WORD == 0 &&
            VECTOR_PUSH(&listing->regions->sorted, region));
}

/* With segments, the young generations are the end of the current one. */
static bool add_current(struct listing *listing, struct gc_region region)
{
    for (unsigned young = 0; listing->regions->are_segments && young < region.generation; young++) {
        if (!add(listing,
                 (struct gc_region){listing->young_starts[young], region.end, young, region.limit}))
            return false;
        region.end = region.limit = listing->young_starts[young];
    }
    return add(listing, region);
}

static bool add_list(struct listing *listing, uint64_t address, unsigned generation)
{
    while (address) {
        char bytes[REGION_NEXT + WORD];
        if (++listing->visited > MAX_REGIONS ||
            !remote_read(listing->memory, address, bytes, sizeof(bytes)))
            return false;
        struct gc_region region = {span_uint(SPAN_OF(bytes), REGION_START, WORD),
                                   span_uint(SPAN_OF(bytes), REGION_END, WORD), generation,
                                   span_uint(SPAN_OF(bytes), REGION_LIMIT, WORD)};
        bool is_current = address == listing->current && generation <= OLDEST_SMALL_GENERATION;
        if (is_current && listing->current_end >= region.start &&
            listing->current_end <= region.limit)
            region.end = listing->current_end;
        if (span_uint(SPAN_OF(bytes), REGION_FLAGS, WORD) & IS_FROZEN)
            region.generation = FROZEN_GENERATION;
        if (region.generation <= listing->oldest &&
            !(is_current ? add_current : add)(listing, region))
            return false;
        address = span_uint(SPAN_OF(bytes), REGION_NEXT, WORD);
    }
    return true;
}

static bool add_heap(struct listing *listing, const struct live_gc *gc, uint64_t heap)
{
    unsigned oldest = listing->oldest < GENERATION_COUNT ? listing->oldest : GENERATION_COUNT - 1;
    const struct remote_memory *memory = listing->memory;
    uint64_t table = address_of(gc, memory, heap, generations);
    uint64_t size = gc->table[TABLE_GENERATION_SIZE], firsts[GENERATION_COUNT] = {0};
    listing->current = remote_pointer(memory, address_of(gc, memory, heap, current_region));
    listing->current_end = remote_pointer(memory, address_of(gc, memory, heap, current_end));
    for (unsigned i = 0; i <= oldest; i++)
        firsts[i] = remote_pointer(memory, table + i * size + FIRST_REGION);
    bool are_segments = listing->regions->are_segments = firsts[0] == firsts[1];
    for (unsigned i = 0; are_segments && i < OLDEST_SMALL_GENERATION; i++)
        listing->young_starts[i] = remote_pointer(memory, table + i * size + FIRST_OBJECT);
    for (unsigned i = are_segments ? OLDEST_SMALL_GENERATION : 0; i <= oldest; i++)
        if (!firsts[i] || !add_list(listing, firsts[i], i))
            return false;
    return true;
}

bool gc_regions_read(const struct live_gc *gc, const struct remote_memory *memory, unsigned oldest,
                     struct gc_regions *regions)
{
    struct listing listing = {.memory = memory, .regions = regions, .oldest = oldest};
    uint64_t count = count_heaps(gc, memory), end = 0;
    *regions = (struct gc_regions){0};
    for (uint64_t heap = 0; heap < count; heap++)
        if (!add_heap(&listing, gc, heap))
            return false;
    VECTOR_SORT(&regions->sorted, compare_first_u64);
    VECTOR_FOR_EACH (region, &regions->sorted) {
        if (region->start < end)
            return false;
        end = region->end;
    }
    return count > 0;
}
