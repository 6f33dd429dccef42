/* Puts one process's GCs and pauses together from their steps, and charges each to its cause. */
#pragma once

#include "profile/profile_sink.h"

enum {
    MAX_GC_REQUESTS = 16,
    MAX_SUSPENSIONS = 8,
    MAX_GCS_IN_A_PAUSE = 4,
};

struct gc_cause {
    struct profile_sample *stack; /* NULL if there is none */
    uint32_t thread_id;
    uint16_t reason;
    uint8_t generation;
    bool is_background;
};

/* A zeroed one is idle. */
struct gc_tracker {
    struct gc_cause requests[MAX_GC_REQUESTS]; /* oldest first */
    struct gc_suspension {
        int64_t since;
        uint32_t thread_id;
        uint8_t flags;
    } suspensions[MAX_SUSPENSIONS];
    struct gc_cause started[MAX_GCS_IN_A_PAUSE]; /* in the pause under way */
    struct gc_cause background;                  /* the last background GC */
    size_t request_count, suspension_count, started_count;
};

struct gc_sink {
    struct books books;
    /* Called with each report's labels and frames; or NULL. */
    void (*report)(void *context, const struct stack *stack, const struct gc_report *gc);
    void *context;
};

/* A step without frames comes with a stack that stands in for an unknown cause. */
void gc_tracker_add(struct gc_tracker *tracker, const struct sample_record *step,
                    const struct stack *stack, const struct gc_sink *sink);
/* Forgets all that is under way. */
void gc_tracker_clear(struct gc_tracker *tracker);
