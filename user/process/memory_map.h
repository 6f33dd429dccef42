/* Tells what each of a process's mappings is for. docs/internals/memory.md has the rules. */
#pragma once

#include "model/vitals.h"
#include "process/memory_use.h"

struct memory_area {
    uint64_t start, end;
    enum memory_part part;
    bool is_shared; /* it is not anonymous memory to the kernel */
};

/* Those that can be read and are of no file, sorted. A zeroed one is empty. */
struct memory_map {
    VECTOR(struct memory_area) areas;
};

/* From the text of /proc/PID/maps, by that alone. False when out of memory. */
bool memory_map_parse(struct memory_map *map, struct span maps);
/* `gc` has what the GC has reserved. False if it cannot be read. Free it either way. */
bool memory_map_read(struct memory_map *map, struct process *process, const struct memory_map *gc);
/* The resident bytes of each part, which add up to `use`. Beyond 4 GiB it reads a sample. */
bool memory_map_measure(const struct memory_map *map, const struct process *process,
                        struct memory_use use, int64_t parts[MEMORY_PART_COUNT]);
/* Adds the resident runs of pages of one part, up to so many bytes. */
void memory_map_add_resident(const struct memory_map *map, const struct process *process,
                             enum memory_part part, uint64_t most, struct memory_map *runs);
