/* What a sample's thread was busy with. */
#pragma once

#include "report/view.h"

enum activity {
    ACTIVITY_MANAGED,
    ACTIVITY_GC,
    ACTIVITY_JIT,
    ACTIVITY_NATIVE,
    ACTIVITY_KERNEL,
    ACTIVITY_COUNT,
};

/* GC and JIT include the calls that they make. */
enum activity activity_of(const struct view *view, struct profile_sample sample);
bool sample_is_for_tiering(const struct view *view, struct profile_sample sample);
/* Catch and finally blocks run below the dispatcher too, and are no part of it. */
bool sample_is_throwing(const struct view *view, struct profile_sample sample);
/* Whether a frame's name starts with one of the prefixes, which blanks separate. */
bool sample_passes(const struct view *view, struct profile_sample sample, const char *prefixes);
/* Who took native memory: without managed code, that is the caller of the C library. */
uint32_t sample_taker(const struct view *view, struct profile_sample sample);
