/* Takes observations, and makes a profile of them with the sample types of the chosen events. */
#pragma once

#include "model/totals.h"
#include "profile/time_bins.h"

struct profile_sink {
    struct sink sink;
    struct totals totals;
    struct time_bins bins; /* its owner sets the step before the first observation */
    unsigned events;
    int64_t cpu_period;
};

/* `cpu_period` is the time between two CPU samples. */
void profile_sink_init(struct profile_sink *sink, struct model *model, unsigned events,
                       int64_t cpu_period);
void profile_sink_free(struct profile_sink *sink);
/*
 * Moves all that it has taken into a profile that has its times and no samples. The model counts
 * what does not fit, and may forget the traces that are not held. For `wall_offset`, see the bins.
 */
void profile_sink_flush(struct profile_sink *sink, int64_t wall_offset, struct profile *into);
