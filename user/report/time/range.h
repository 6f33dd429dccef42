/* A part of a profile's time, as --from and --to give it; and times for people. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

#define MOMENT_EXAMPLES "3s, -30s from the end, 12:03:05, or 2026-01-31T12:03:05Z"

struct moment {
    enum {
        MOMENT_NONE,
        MOMENT_FROM_START,
        MOMENT_FROM_END,
        MOMENT_OF_DAY,  /* since midnight in UTC */
        MOMENT_OF_DATE, /* since 1970 */
    } kind;
    int64_t time;
    bool has_zone;
};

/* A zeroed one is all of the time. */
struct time_range {
    struct moment from, to;
};

bool moment_read(struct span text, struct moment *moment);

static inline bool time_range_is_set(const struct time_range *range)
{
    return range->from.kind || range->to.kind;
}

/* Keeps the steps that are nearest to it. On failure, adds the rest of a sentence about the
 * profile. */
bool time_range_apply(const struct time_range *range, struct profile *profile,
                      struct buffer *problem);

struct time_text {
    char text[40];
};

/* Such as "12:03:05.200", in UTC. */
struct time_text time_of_day(int64_t time);
/* As RFC 3339 has it. */
struct time_text time_and_date(int64_t time);
