/* What every source of names works with. */
#pragma once

#include "process/module.h"
#include "symbols/frames.h"

struct symbol_options {
    VECTOR(const char *) paths; /* --symbol-path */
};

struct symbol_context {
    const struct symbol_options *options;
    struct modules *modules;
    struct notes *notes;
    struct frames frames;
};

/* A frame to be named. */
struct frame_query {
    const struct process *process;
    struct mapping *mapping;
    uint64_t address;
    uint64_t time; /* of the sample, on the kernel's monotonic clock */
};
