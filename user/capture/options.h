/* What to capture. */
#pragma once

#include "capture/listener.h"
#include "capture/scope.h"
#include "symbols/context.h"

/* A bit for each enum event_kind. */
#define RECORD_EVENTS (1 << EVENT_CPU | 1 << EVENT_GC | 1 << EVENT_ALLOC | 1 << EVENT_LOH)
#define SERVE_EVENTS (1 << EVENT_CPU | 1 << EVENT_GC | 1 << EVENT_LOH)
#define SESSION_EVENTS (1 << EVENT_ALLOC | 1 << EVENT_EXCEPTIONS | 1 << EVENT_CONTENTION)
#define PROBED_EVENTS (SESSION_EVENTS | 1 << EVENT_GC | 1 << EVENT_LOH)

struct capture_options {
    struct scope scope;
    unsigned events;
    unsigned frequency;
    bool is_passive;       /* no process is contacted */
    bool prefers_sampled;  /* AllocationSampled to AllocationTick */
    double overhead_limit; /* a share of each process's CPU time; 1 for none */
    int64_t poll_interval; /* nanoseconds between two looks at the buffers */
    uint32_t stack_entries, sleeper_entries;
    uint32_t ring_size;
    struct symbol_options symbols;
    struct capture_listener listener;
};

static inline bool captures(const struct capture_options *options, enum event_kind event)
{
    return options->events >> event & 1;
}
