/* Running totals for each .NET process, from the slices of the capture. */
#pragma once

#include "base/buffer.h"
#include "process/labels.h"
#include "profile/profile.h"

enum {
    MAX_ALL_ENDPOINTS = 2000,
};

struct process_metrics {
    const struct labels *given;
    struct id_map by_labels; /* by their hash */
    uint64_t present;        /* a bit for each enum value_id that is captured */
    uint64_t left_out;       /* samples of processes beyond the limit */
    size_t endpoint_room;    /* how many more endpoints can have metrics of their own */
    uint64_t folded;         /* samples whose endpoint had no room */
};

static inline struct process_metrics process_metrics_for(const struct labels *given)
{
    return (struct process_metrics){.given = given, .endpoint_room = MAX_ALL_ENDPOINTS};
}

void process_metrics_free(struct process_metrics *metrics);
/* Also forgets the processes that have long been gone. */
void process_metrics_add(struct process_metrics *metrics, const struct profile *slice, int64_t now);
void process_metrics_write(const struct process_metrics *metrics, struct buffer *out);
