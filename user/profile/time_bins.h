/* Adds up the values of a capture's rows by the step of time in which they came about. */
#pragma once

#include "model/observation.h"
#include "profile/profile.h"

struct time_bins {
    int64_t origin; /* of the steps, on the monotonic clock */
    int64_t step;
    bool is_automatic;  /* the step may grow up to a second, to keep the file small */
    bool was_coarsened; /* beyond that or beyond what was asked for, to bound the memory */
    bool failed;        /* out of memory */
    size_t rows;
    struct id_map sums; /* by row, column and step */
};

/* A value is spread evenly over the observation's span. `column` is that of its sample type. */
void time_bins_add(struct time_bins *bins, size_t row, size_t column,
                   const struct observation *observation, int64_t value);
/*
 * Moves them into the timeline of a profile that has its start and its duration. `samples` has the
 * id there of each row, and `wall_offset` leads from the monotonic clock to the profile's.
 */
void time_bins_flush(struct time_bins *bins, const uint32_t *samples, int64_t wall_offset,
                     struct profile *into);
