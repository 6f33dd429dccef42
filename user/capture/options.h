/* What to capture. */
#pragma once

#include "capture/scope.h"
#include "symbols/context.h"

struct capture_options {
    struct scope scope;
    unsigned events; /* a bit for each enum event */
    unsigned frequency;
    uint32_t stack_entries;
    uint32_t ring_size;
    struct symbol_options symbols;
};

static inline bool captures(const struct capture_options *options, enum event event)
{
    return options->events >> event & 1;
}
