/* The one thing that leaves a capture, and what takes it. */
#pragma once

#include "model/event_table.h"
#include "model/model.h"

struct values {
    int64_t of[VALUE_COUNT];
};

enum observation_flag {
    OBSERVED_ESTIMATE = 1,
    OBSERVED_SINGLE = 2, /* one whole occurrence, and not a sum of several or a part of one */
    /* Of a single GC or pause. */
    OBSERVED_COLLECTION = 4,
    OBSERVED_INDUCED = 8,
    OBSERVED_BACKGROUND = 16,
};

struct observation {
    enum event_kind event;
    unsigned flags;         /* enum observation_flag */
    int64_t time, duration; /* the span in which it happened, on the monotonic clock */
    int64_t longest;        /* of the waits that it is a part of, so far; or 0 */
    int pid;
    uint32_t thread_id;   /* the kernel's own, if it comes straight from a record */
    struct trace trace;   /* a sink that keeps it must hold it */
    struct values values; /* only those of its event; all may be 0 */
};

/* The first member of whatever takes observations. */
struct sink {
    void (*add)(struct sink *sink, const struct model *model,
                const struct observation *observation);
};
