/* Fills the gaps in which an event's probes were off, from the on-period before. */
#pragma once

#include "model/totals.h"
#include "probes/runtime_counter.h"

/* How far a process has come. */
struct progress {
    int64_t time;
    int64_t work; /* its CPU time, less what the probes took */
    struct counter_reading counter;
};

/* For samples that their owner keeps: those of a period stand for `factor` times as many more. */
struct period_scaler {
    void (*scale)(void *context, int64_t start, int64_t end, double factor);
    void *context;
};

struct estimate {
    enum event_kind event;
    int pid;
    struct totals samples; /* of the on-period */
    struct progress period_start, period_end, filled;
    struct period_scaler scaler; /* which then takes the place of the sink; or zeroed */
};

void estimate_init(struct estimate *estimate, struct model *model, enum event_kind event, int pid);
/* Forgets the on-period. */
void estimate_clear(struct estimate *estimate);
void estimate_begin_period(struct estimate *estimate, struct progress now);
void estimate_end_period(struct estimate *estimate, struct progress now);
/* Keeps it if it ended in the on-period. */
void estimate_add(struct estimate *estimate, const struct observation *observation);
/* Gives the sink estimates for the gap so far. False if the on-period had no sample. */
bool estimate_fill(struct estimate *estimate, struct sink *sink, struct progress now);
