/* What every source of names works with. */
#pragma once

#include "process/module.h"
#include "symbols/frame_names.h"
#include "symbols/search/symbol_server.h"

/* Where managed frames get their names, in order of preference. */
enum name_source {
    SOURCE_MEMORY,
    SOURCE_IMAGE,
    SOURCE_R2RMAP,
    SOURCE_JITDUMP,
    SOURCE_PERF_MAP,
    SOURCE_COUNT,
};

struct symbol_options {
    VECTOR(const char *) paths; /* directories and URLs */
    const char *cache;          /* for downloads */
    unsigned sources;           /* a bit for each enum name_source */
};

struct symbol_context {
    const struct symbol_options *options;
    struct modules *modules;
    struct notes *notes;
    struct frames frames;
    struct symbol_servers servers;
    /* Valid until the next call; empty if no function has the address. */
    struct span (*name_in_kernel)(void *kernel, uint64_t address);
    void *kernel;
};

/* A frame to be named. */
struct frame_query {
    const struct process *process;
    struct mapping *mapping;
    uint64_t address;
    uint64_t time;   /* of the sample, on the kernel's monotonic clock */
    bool may_change; /* an answer: other code may take this address unannounced */
};

static inline bool uses_source(const struct symbol_context *context, enum name_source source)
{
    return context->options->sources >> source & 1;
}
