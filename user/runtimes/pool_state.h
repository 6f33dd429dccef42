/* A runtime's thread pool, at one moment. */
#pragma once

#include <stdint.h>

struct pool_state {
    int64_t threads, minimum;
    int64_t working, goal; /* the threads that are not idle, and how many may be */
    int64_t queued;        /* work items */
};

enum pool_reading {
    POOL_READ,
    POOL_UNUSED,       /* so far */
    POOL_MOVED,        /* or could not be read this time */
    POOL_UNRECOGNISED, /* it lacks a field */
};
