/* A count that a runtime keeps anyway. It tells how much happened while the probes were off. */
#pragma once

#include "process/process.h"

struct counter_place {
    uint64_t address;           /* with `heaps`, the offset in each heap */
    uint64_t heaps, heap_count; /* the addresses of an array of heaps and of its length; or 0 */
    uint8_t size;
};

/* The sum of its places; a zeroed one has none. */
struct runtime_counter {
    VECTOR(struct counter_place) places;
};

struct counter_reading {
    uint64_t sum, mask;
    uint64_t numbers; /* how many were summed; 0 if they cannot be read */
};

struct counter_reading runtime_counter_read(const struct runtime_counter *counter,
                                            struct process *process);
/* False if the readings cannot be compared, as when server GC has changed its number of heaps. */
bool runtime_counter_growth(struct counter_reading before, struct counter_reading after,
                            uint64_t *growth);
