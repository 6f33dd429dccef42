/* The events `live` and `native`, which tell how much there is at the end of each slice. */
#pragma once

#include "capture/target_setup.h"

/* A zeroed one is empty. */
struct levels {
    struct target_setup *setup;
    int64_t due_at, pages_due_at;
    VECTOR(struct process_levels *) processes;
    uint64_t taken_heaps; /* a bit for each */
};

void levels_start(struct levels *levels, struct target_setup *setup);
void levels_free(struct levels *levels);
/* For a record of either event. */
void levels_add(struct levels *levels, struct target *target, const struct sample_record *record,
                struct trace trace);
/* If that is due. Returns when it is due next. A process that has ended is reported then. */
int64_t levels_poll(struct levels *levels);
/* Gives the sink what there is now. */
void levels_report(struct levels *levels);
/* Adds what following its objects has cost a process since the last call. */
void levels_take_vitals(const struct target *target, struct vitals *figures);
