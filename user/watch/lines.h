/* What `dotprof watch` prints for one event, as text or as a line of JSON. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* A collection, a pause, or a collection with the pause that it began in. */
struct gc_report {
    int64_t pause; /* 0 if it has none of its own, or none was seen */
    bool is_collection, is_induced, is_background;
};

struct watched_event {
    const struct profile *profile;
    struct profile_sample sample;
    int64_t time;               /* since 1970 */
    const struct gc_report *gc; /* NULL for a large object */
};

void lines_add_text(struct buffer *out, const struct watched_event *event);
void lines_add_json(struct buffer *out, const struct watched_event *event);
