/* Standard output, for a program that must not wait for a slow reader. */
#pragma once

#include "base/buffer.h"

/* A zeroed one is ready. */
struct stdout_queue {
    struct buffer queue;
    size_t sent;
    uint64_t dropped; /* texts that found the queue full */
    int error;        /* an errno; EPIPE once the reader has gone */
};

/* Keeps writes to a pipe or a terminal from blocking. Call it before dropping privileges. */
void stdout_queue_prepare(void);
/* A text is queued whole, or dropped. */
void stdout_queue_add(struct stdout_queue *stdout_queue, struct span text);
/* Writes what the reader takes within a time, in milliseconds. Returns whether that was all. */
bool stdout_queue_send(struct stdout_queue *stdout_queue, int timeout);
