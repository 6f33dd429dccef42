#include "probes/runtime_counter.h"

enum {
    MAX_HEAPS = 1024,
};

static bool add_number(struct counter_reading *reading, struct process *process,
                       const struct counter_place *place, uint64_t address)
{
    uint64_t number = 0;
    if (!process_read(process, address, &number, place->size))
        return false;
    reading->sum += number;
    reading->numbers++;
    reading->mask = place->size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX;
    return true;
}

static bool add_place(struct counter_reading *reading, struct process *process,
                      const struct counter_place *place)
{
    if (!place->heaps)
        return add_number(reading, process, place, place->address);
    uint32_t count;
    uint64_t array, heap;
    bool is_read = process_read(process, place->heap_count, &count, sizeof(count)) &&
                   process_read(process, place->heaps, &array, sizeof(array)) && count <= MAX_HEAPS;
    for (uint64_t i = 0; is_read && i < count; i++)
        is_read = process_read(process, array + i * sizeof(heap), &heap, sizeof(heap)) &&
                  add_number(reading, process, place, heap + place->address);
    return is_read;
}

struct counter_reading runtime_counter_read(const struct runtime_counter *counter,
                                            struct process *process)
{
    struct counter_reading reading = {0};
    VECTOR_FOR_EACH (place, &counter->places)
        if (!add_place(&reading, process, place))
            return (struct counter_reading){0};
    return reading;
}

bool runtime_counter_growth(struct counter_reading before, struct counter_reading after,
                            uint64_t *growth)
{
    *growth = (after.sum - before.sum) & after.mask;
    /* A sum that is still 0 is that of a GC which the process does not use. */
    return before.sum && before.numbers == after.numbers && *growth <= after.mask / 2;
}
