/* The page for Prometheus. */
#pragma once

#include "serve/flight_recorder.h"
#include "serve/process_metrics.h"
#include "serve/slices.h"

struct metrics {
    int64_t started_at; /* by the wall clock */
    struct losses losses;
    int64_t probe_cost, await_cost;
    int64_t samples, truncated;
    int64_t frames[2], named_frames[2]; /* by whether they are managed */
    struct process_metrics processes;
};

/* What the other parts count themselves. A queue may be NULL. */
struct metrics_sources {
    struct delivery_queue *push, *files, *dumps;
    const struct flight_recorder *flight_recorder;
    uint64_t history_size, notes, evictions;
};

void metrics_add(struct metrics *metrics, const struct slice *slice);
void metrics_write(const struct metrics *metrics, const struct metrics_sources *sources,
                   struct buffer *out);
