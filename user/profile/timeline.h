/* When a profile's values came about. In a file, that is the label `time` and a comment. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

#define TIME_LABEL "time"

static inline bool profile_has_timeline(const struct profile *profile)
{
    return profile->timeline.step > 0;
}

/* A filter zeroes a sample's values, and leaves its cells. */
#define CELLS_FOR_EACH(cell, profile)                                                              \
    VECTOR_FOR_EACH (cell, &(profile)->timeline.cells)                                             \
        if (profile_values(profile, (cell)->sample)[(cell)->type])

/* Leaves it as that of a profile without one. */
void timeline_free(struct timeline *timeline);
/* The start of the step that holds a time. */
int64_t timeline_floor(const struct timeline *timeline, int64_t time);
/* Sorts the cells by sample and time, and joins equal ones. Returns how many such pairs are left.
 */
size_t timeline_sort(struct timeline *timeline);
void timeline_coarsen(struct timeline *timeline, int64_t step);
/* A file that was merged from others can go on after its start plus its duration. */
int64_t timeline_end(const struct profile *profile);
/* Keeps the steps that start in a range. The levels and the vitals have no time, and go. */
void timeline_cut(struct profile *profile, int64_t from, int64_t to);

void timeline_comment_write(const struct profile *profile, struct buffer *out);
/* False if it is another comment. `start` is the time from which the labels count. */
bool timeline_comment_read(struct span comment, struct timeline *timeline, int64_t *start);
