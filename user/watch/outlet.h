/* Standard output, for a program that must not wait for a slow reader. */
#pragma once

#include "base/buffer.h"

/* A zeroed one is ready. */
struct outlet {
    struct buffer queue;
    size_t sent;
    uint64_t dropped; /* texts that found the queue full */
    int error;        /* an errno; EPIPE once the reader has gone */
};

/* A text is queued whole, or dropped. */
void outlet_add(struct outlet *outlet, struct span text);
/* Writes what the reader takes within a time, in milliseconds. Returns whether that was all. */
bool outlet_send(struct outlet *outlet, int patience);
