#include "runtimes/coreclr/clr_heap.h"

#include "runtimes/coreclr/clr_threads.h"
#include "runtimes/coreclr/clr_types.h"

enum {
    SEARCHED_SLOTS = 96, /* of g_dacTable, whose order changes with each version */
    SMALLEST_OBJECT = 24,
    LARGEST_CONTEXT = 1 << 20,
};

static uint16_t raw_item_size(const struct clr *clr, uint64_t type)
{
    uint64_t flags = clr_uint(clr, type + clr->layout.type.flags, 4);
    return (flags & (HAS_COMPONENT_SIZE | HAS_REFERENCES)) == HAS_COMPONENT_SIZE &&
                   clr_uint(clr, type + clr->layout.type.base_size, 4) == SMALLEST_OBJECT
               ? (uint16_t)flags
               : 0;
}

uint16_t clr_raw_item_size(const struct clr *clr, uint64_t type)
{
    uint16_t size = raw_item_size(clr, type);
    return size && clr_find_definition(clr, type, &(struct clr_definition){0}) ? size : 0;
}

/* It looks like an array of bytes, but derives from nothing. */
static bool is_free_type(const struct clr *clr, uint64_t type)
{
    return raw_item_size(clr, type) == 1 && !clr_type_parent(clr, type);
}

bool clr_find_gc(const struct clr *clr, struct live_gc *gc)
{
    uint64_t table = 0;
    unsigned tables = 0, free_types = 0;
    for (uint64_t slot = 0; slot < SEARCHED_SLOTS; slot++) {
        uint64_t value = clr_pointer(clr, clr_dac_variable(clr, slot));
        if (value && live_gc_read_table(gc, &clr->memory, value)) {
            table = value;
            tables++;
        } else if (value && is_free_type(clr, value)) {
            gc->free_type = value;
            free_types++;
        }
    }
    return tables == 1 && free_types == 1 && live_gc_read_table(gc, &clr->memory, table);
}

bool clr_find_allocation_contexts(const struct clr *clr, struct context_places *places)
{
    const struct clr_layout *at = &clr->layout;
    struct id_map threads = {0};
    size_t position = 0;
    places->all.count = 0;
    clr_add_threads(clr, &threads);
    bool has_memory = VECTOR_RESERVE(&places->all, threads.count);
    for (uint64_t thread; has_memory && (thread = id_map_next(&threads, &position));) {
        uint64_t owner = at->thread.locals ? clr_pointer(clr, thread + at->thread.locals) : thread;
        if (owner)
            places->all.items[places->all.count++] =
                owner + at->thread.context + at->thread.inner_context;
    }
    id_map_free(&threads);
    return has_memory;
}

/* A context's limit leaves room for one more object, with which the GC closes it. */
bool clr_add_allocation_contexts(const struct clr *clr, const struct context_places *places,
                                 struct heap_ranges *contexts)
{
    VECTOR_FOR_EACH (place, &places->all) {
        struct heap_range range;
        if (remote_read(&clr->memory, *place, &range, sizeof(range)) && range.start &&
            range.start <= INT64_MAX && range.end - range.start <= LARGEST_CONTEXT &&
            !VECTOR_PUSH(&contexts->sorted,
                         (struct heap_range){range.start, range.end + SMALLEST_OBJECT}))
            return false;
    }
    return true;
}
