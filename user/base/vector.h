/* Growable arrays of any type. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Makes room for `more` items. False when out of memory, with the vector unchanged. */
#define VECTOR_RESERVE(vector, more)                                                               \
    ((vector)->capacity - (vector)->count >= (more) ||                                             \
     vector_grow(&(vector)->items, &(vector)->capacity, (vector)->count + (more),                  \
                 sizeof((vector)->items[0])))

#define VECTOR_PUSH(vector, ...)                                                                   \
    (VECTOR_RESERVE(vector, 1) &&                                                                  \
     ((vector)->items[(vector)->count] = (__VA_ARGS__), ++(vector)->count))

#define VECTOR_FREE(vector)                                                                        \
    (free((vector)->items), (vector)->items = NULL, (vector)->count = (vector)->capacity = 0)

#define VECTOR_SORT(vector, compare)                                                               \
    ((vector)->count > 1                                                                           \
         ? qsort((vector)->items, (vector)->count, sizeof((vector)->items[0]), compare)            \
         : (void)0)

#define VECTOR_FOR_EACH(item, vector)                                                              \
    for (__typeof__((vector)->items[0]) *item = (vector)->items;                                   \
         item && item < (vector)->items + (vector)->count; item++)

/* In items sorted by a first member of type uint64_t: how many have it at or below key. */
#define VECTOR_RANK(vector, key)                                                                   \
    vector_rank((vector)->items, (vector)->count, sizeof((vector)->items[0]), key)

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A process can claim any size: a sum may be wrong, but must not trap. */
static inline int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

bool vector_grow(void *items_pointer, size_t *capacity, size_t needed, size_t item_size);
size_t vector_rank(const void *items, size_t count, size_t item_size, uint64_t key);
/* Orders items by a first member of type uint64_t. */
int compare_first_u64(const void *a, const void *b);
