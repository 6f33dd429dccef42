/* Holds observations back for a moment, until the workers have named their frames. */
#pragma once

#include "model/observation.h"
#include "symbols/symbolizer.h"

struct live_queue {
    struct sink *sink;
    struct symbolizer *symbolizer;
    VECTOR(struct observation) waiting; /* held */
    int64_t since;                      /* the first of them came */
};

void live_queue_init(struct live_queue *queue, struct sink *sink, struct symbolizer *symbolizer);
void live_queue_add(struct live_queue *queue, const struct observation *observation);
/* Passes them on if they have their names, or have waited for long enough. */
void live_queue_advance(struct live_queue *queue);
/* Passes them on as they are. */
void live_queue_flush(struct live_queue *queue);
