/*
 * Delivers parcels in order on a thread of its own, and retries with back-off. Whoever adds one
 * never waits: when the queue is full, the oldest parcels go. Parcels that are put off for their
 * name's sake let the others pass.
 */
#pragma once

#include "base/buffer.h"

#include <stdatomic.h>

struct payload {
    struct payload *next;
    char name[64];
    struct buffer bytes;
    int64_t added_at;
    int64_t put_off_until;
    unsigned failures;
};

enum outcome {
    OUTCOME_DELIVERED,
    OUTCOME_FAILED,  /* and will be tried again */
    OUTCOME_REFUSED, /* and not tried again */
    OUTCOME_DROPPED, /* too old, or no room */
    OUTCOME_COUNT,
};

struct attempt {
    const struct payload *payload;
    const _Atomic int64_t *given_up_at;
    int64_t rest;          /* to be kept before the next attempt */
    bool concerns_name;    /* a failure says nothing of parcels with other names */
    struct buffer problem; /* with the remedy */
};

struct destination {
    const char *name; /* for the log, after "to" */
    enum outcome (*deliver)(void *context, struct attempt *attempt);
    void *context;
    uint64_t queue_size;
    int64_t max_age; /* or 0 */
};

struct delivery_queue_counts {
    uint64_t outcomes[OUTCOME_COUNT];
    uint64_t queued_bytes;
};

struct delivery_queue;

/* Says why and returns NULL on failure. */
struct delivery_queue *delivery_queue_open(struct destination destination);
/* Takes the bytes. Failed ones count as dropped. */
void delivery_queue_add(struct delivery_queue *queue, const char *name, struct buffer *bytes);
struct delivery_queue_counts delivery_queue_counts(struct delivery_queue *queue);
/*
 * Delivers what it can until the deadline, and says what is left. False if a delivery is stuck: its
 * thread lives on, and so must the context. Takes NULL.
 */
bool delivery_queue_close(struct delivery_queue *queue, int64_t deadline);
