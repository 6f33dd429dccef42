/* For whoever wants GCs and large objects as they happen. */
#pragma once

#include "profile/profile.h"

/* A collection, a pause, or a collection with the pause that it began in. */
struct gc_report {
    int64_t time;  /* of its start, on the monotonic clock */
    int64_t pause; /* 0 if it has none of its own, or none was seen */
    bool is_collection, is_induced, is_background;
};

/*
 * The sample's labels tell the rest. Its frames are named, and it is valid only during the call.
 * Either function may be NULL.
 */
struct capture_listener {
    void (*on_gc)(void *context, const struct profile *profile, struct profile_sample sample,
                  const struct gc_report *gc);
    void (*on_large_object)(void *context, const struct profile *profile,
                            struct profile_sample sample, int64_t time);
    void *context;
};
