/* A count that a runtime keeps anyway. It tells how much happened while the probes were off. */
#pragma once

#include "process/process.h"

struct tally_place {
    uint64_t address;           /* with `heaps`, the offset in each heap */
    uint64_t heaps, heap_count; /* the addresses of an array of heaps and of its length; or 0 */
    uint8_t size;
};

/* The sum of its places; a zeroed one has none. */
struct tally {
    VECTOR(struct tally_place) places;
};

struct tally_reading {
    uint64_t sum, mask;
    uint64_t numbers; /* how many were summed; 0 if they cannot be read */
};

struct tally_reading tally_read(const struct tally *tally, struct process *process);
/* False if the readings cannot be compared, as when server GC has changed its number of heaps. */
bool tally_growth(struct tally_reading before, struct tally_reading after, uint64_t *growth);
