/* Adds values to the samples of a profile that has the sample types of the chosen events. */
#pragma once

#include "capture/options.h"
#include "capture/stack.h"

enum column {
    COLUMN_SAMPLES,
    COLUMN_CPU,
    COLUMN_GC_TRIGGERS,
    COLUMN_INDUCED_GCS,
    COLUMN_ALLOC_OBJECTS,
    COLUMN_ALLOC_SPACE,
    COLUMN_GCS,
    COLUMN_GC_PAUSES,
    COLUMN_GC_PAUSE,
    COLUMN_LOH_OBJECTS,
    COLUMN_LOH_SPACE,
    COLUMN_EXCEPTIONS,
    COLUMN_CONTENTIONS,
    COLUMN_DELAY,
    COLUMN_OFF_CPU,
    COLUMN_COUNT,
};

struct values {
    int64_t of[COLUMN_COUNT];
};

struct ledger {
    struct profile *profile;
    unsigned events;
    uint64_t dropped; /* samples for which there was no memory */
};

/* Sets an empty profile's sample types and period. */
void ledger_open(struct ledger *ledger, struct profile *profile,
                 const struct capture_options *options);
/* The sample's id; 0, and counted as dropped, when out of memory. */
uint32_t ledger_add(struct ledger *ledger, const struct stack *stack, const struct values *values);
void ledger_add_to(struct ledger *ledger, uint32_t sample, const struct values *values);
struct values ledger_values(const struct ledger *ledger, uint32_t sample);

/* Where an event's values go: to the capture, and to the turn from which estimates will be made. */
struct books {
    struct ledger *capture;
    struct ledger *turn; /* or NULL */
};

static inline uint32_t books_add(struct books books, const struct stack *stack,
                                 const struct values *values)
{
    if (books.turn)
        ledger_add(books.turn, stack, values);
    return ledger_add(books.capture, stack, values);
}
