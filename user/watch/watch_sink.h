/* Prints each GC and large object that a capture observes. */
#pragma once

#include "model/observation.h"
#include "profile/builder.h"
#include "watch/stdout_queue.h"

struct watch_options {
    int64_t shortest_pause;
    uint64_t smallest_size;
    bool is_json;
};

struct watch_sink {
    struct sink sink;
    struct watch_options options;
    struct profile profile; /* of the events since the last slice, without values */
    struct profile_builder builder;
    struct stdout_queue output;
};

void watch_sink_init(struct watch_sink *sink, struct watch_options options);
void watch_sink_free(struct watch_sink *sink);
/* After each slice of the capture, when the model's ids may come to mean other things. */
void watch_sink_forget_ids(struct watch_sink *sink);
