/* The size of each type's objects and where their references are, with how many were counted. */
#pragma once

#include "base/id_map.h"
#include "runtimes/coreclr/clr_types.h"
#include "runtimes/gc/gc_regions.h"

enum {
    HEAP_WORD = sizeof(uint64_t),
    SMALLEST_OBJECT_SIZE = 3 * HEAP_WORD,
    TYPE_ID_BITS = 18,
};

struct heap_amount {
    int64_t objects, bytes;
};

/* So many references in a row, from a word of an object, or of each item of an array. */
struct reference_run {
    uint32_t first, count;
};

struct heap_type {
    uint64_t handle;
    uint32_t id; /* from 1 */
    uint32_t base_size, item_size;
    uint32_t run_count;
    uint32_t singleton_offset; /* of the field in which it keeps a service; or 0 */
    /* By generation: all, those with a holder, and those of them that have a row. */
    struct heap_amount counted[FROZEN_GENERATION + 1], held[FROZEN_GENERATION + 1],
        shown[FROZEN_GENERATION + 1];
    struct reference_run runs[];
};

/* A zeroed one is empty. */
struct heap_types {
    VECTOR(struct heap_type *) all;
    struct id_map by_handle;
    struct heap_type *recent[1024];
    uint64_t size; /* in memory */
};

void heap_types_free(struct heap_types *types);
struct heap_type *heap_types_search(struct heap_types *types, uint64_t handle);
/* NULL if it is no type, or there are too many. The free type counts as one. */
struct heap_type *heap_types_add(struct heap_types *types, const struct clr *clr, uint64_t handle,
                                 uint64_t free_type);

static inline struct heap_type **heap_types_slot(struct heap_types *types, uint64_t handle)
{
    return &types->recent[(handle * 0x9e3779b97f4a7c15 >> 32) % COUNT_OF(types->recent)];
}

/* Among those that were added; or NULL. */
static inline struct heap_type *heap_types_find(struct heap_types *types, uint64_t handle)
{
    struct heap_type *recent = *heap_types_slot(types, handle);
    return recent && recent->handle == handle ? recent : heap_types_search(types, handle);
}

static inline struct heap_type *heap_types_at(const struct heap_types *types, uint32_t id)
{
    return types->all.items[id - 1];
}

static inline uint64_t heap_object_size(const struct heap_type *type, uint32_t length)
{
    uint64_t size = type->base_size + (uint64_t)length * type->item_size;
    size = (size + HEAP_WORD - 1) / HEAP_WORD * HEAP_WORD;
    return size < SMALLEST_OBJECT_SIZE ? SMALLEST_OBJECT_SIZE : size;
}

static inline void heap_amount_add(struct heap_amount *amount, uint64_t bytes)
{
    amount->objects++;
    amount->bytes += (int64_t)bytes;
}

/* Goes over the words of an object that are references, in order. */
struct reference_walk {
    const struct heap_type *type;
    uint64_t item, items_left; /* the first word of the present one */
    uint32_t run, done;
};

/* An array's size has the word before it, so its items start a word earlier. */
static inline struct reference_walk references_of(const struct heap_type *type, uint32_t length)
{
    uint64_t items = !type->run_count ? 0 : type->item_size ? length : 1;
    return (struct reference_walk){type, type->item_size ? type->base_size / HEAP_WORD - 1 : 0,
                                   items, 0, 0};
}

/* The number of the next such word; or 0. */
static inline uint64_t references_next(struct reference_walk *walk)
{
    if (!walk->items_left)
        return 0;
    const struct reference_run *run = &walk->type->runs[walk->run];
    uint64_t word = walk->item + run->first + walk->done;
    if (++walk->done < run->count)
        return word;
    walk->done = 0;
    if (++walk->run == walk->type->run_count) {
        walk->run = 0;
        walk->item += walk->type->item_size / HEAP_WORD;
        walk->items_left--;
    }
    return word;
}

/* Of such a word: its number in its item, or among the object's fields. */
static inline uint32_t heap_field_of(const struct heap_type *type, uint64_t word)
{
    return (uint32_t)(type->item_size ? (word - (type->base_size / HEAP_WORD - 1)) %
                                            (type->item_size / HEAP_WORD)
                                      : word - 1);
}
