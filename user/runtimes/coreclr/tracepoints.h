/* Finds the functions that write the runtime's LTTng events, in a binary that has no symbols. */
#pragma once

#include "formats/elf/elf_image.h"

enum tracepoint {
    TRACEPOINT_GC_TRIGGERED,
    TRACEPOINT_GC_START,
    TRACEPOINT_SUSPEND,
    TRACEPOINT_RESTART,
    TRACEPOINT_ALLOCATION_TICK_V3,
    TRACEPOINT_ALLOCATION_TICK,
    TRACEPOINT_ALLOCATION_SAMPLED,
    TRACEPOINT_EXCEPTION,
    TRACEPOINT_CONTENTION_START_V1,
    TRACEPOINT_CONTENTION_START_V2,
    TRACEPOINT_CONTENTION_STOP,
    TRACEPOINT_COUNT,
};

/* The address of each function's first instruction; 0 unless exactly one function fits. */
struct tracepoints {
    uint64_t functions[TRACEPOINT_COUNT];
};

/* As in the runtime's manifest. */
extern const struct tracepoint_event {
    const char *name;
    uint32_t id, version;
} tracepoint_events[TRACEPOINT_COUNT];

void tracepoints_find(const struct elf_image *image, struct tracepoints *found);
