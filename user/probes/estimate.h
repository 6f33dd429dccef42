/* Fills the gaps in which an event's probes were off, from the turn before in which they were on.
 */
#pragma once

#include "probes/runtime_counter.h"
#include "profile/profile_sink.h"

/* How far a process has come. */
struct progress {
    int64_t time;
    int64_t work; /* its CPU time, less what the probes took */
    struct counter_reading counter;
};

/* A zeroed one has had no turn. It must not move. */
struct estimate {
    struct profile samples; /* of the turn; its ids are those of the capture's profile */
    struct ledger turn;
    struct progress turn_start, turn_end, filled;
};

void estimate_begin_turn(struct estimate *estimate, const struct ledger *capture,
                         struct progress now);
void estimate_end_turn(struct estimate *estimate, struct progress now);
/* Where the values of an event at that time go. */
struct books estimate_books(struct estimate *estimate, struct ledger *capture, int64_t time);
/* Adds estimates for the gap so far. `column` is what the tally counts. False if the turn is empty.
 */
bool estimate_fill(struct estimate *estimate, struct ledger *capture, enum column column,
                   struct progress now);
void estimate_clear(struct estimate *estimate);
/* For when the ids that they hold lose their meaning. */
void estimate_forget_samples(struct estimate *estimate);
