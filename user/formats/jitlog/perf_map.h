/* Lines of "START SIZE NAME", in hexadecimal: the shape of both perf maps and r2rmaps. */
#pragma once

#include "formats/jitlog/code_log.h"

struct map_row {
    uint64_t start, size;
    struct span name;
};

bool map_row_read(struct span line, struct map_row *row);

/* From the start of a file: why none of it can be read, with the remedy; or NULL. */
const char *perf_map_problem(struct span start);
/*
 * Adds the whole lines of a perf map, and returns how many bytes they take. A later line replaces
 * an earlier one. Lines that are not rows, or for which there is no room, are counted in *refused.
 */
size_t perf_map_read(struct span text, struct code_log *log, uint64_t *refused);
