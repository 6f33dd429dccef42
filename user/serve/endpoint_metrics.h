/* Running totals for the endpoints of one process. */
#pragma once

#include "base/buffer.h"
#include "base/intern.h"
#include "model/event_table.h"

enum {
    MAX_METERED_ENDPOINTS = 100, /* of one process */
};

/* A zeroed one is empty. */
struct endpoint_metrics {
    struct intern names;
    VECTOR(struct endpoint_totals { int64_t of[VALUE_COUNT]; }) totals; /* by a name's id, from 1 */
};

void endpoint_metrics_free(struct endpoint_metrics *metrics);
/*
 * A new endpoint takes one from *room, which all processes share. False if the values went under
 * "other" for lack of room, or nowhere for lack of memory.
 */
bool endpoint_metrics_add(struct endpoint_metrics *metrics, const char *endpoint,
                          const struct endpoint_totals *values, size_t *room);
/* How much of the room it has taken. */
size_t endpoint_metrics_size(const struct endpoint_metrics *metrics);

/* These take a sample type that has a metric. `labels` are the process's. */
void endpoint_metrics_write_family(enum value_id id, struct buffer *out);
void endpoint_metrics_write(const struct endpoint_metrics *metrics, enum value_id id,
                            const char *labels, struct buffer *out);
