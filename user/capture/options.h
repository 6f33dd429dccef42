/* What to capture. */
#pragma once

#include "capture/scope.h"
#include "symbols/context.h"

#define RECORD_EVENTS (1 << EVENT_CPU | 1 << EVENT_GC | 1 << EVENT_ALLOC)
#define SERVE_EVENTS (1 << EVENT_CPU | 1 << EVENT_GC)

struct capture_options {
    struct scope scope;
    unsigned events; /* a bit for each enum event */
    unsigned frequency;
    bool is_passive; /* no process is contacted */
    uint32_t stack_entries;
    uint32_t ring_size;
    struct symbol_options symbols;
};

static inline bool captures(const struct capture_options *options, enum event event)
{
    return options->events >> event & 1;
}
