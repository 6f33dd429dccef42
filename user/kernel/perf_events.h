/* Software perf events, one on each CPU that is online. */
#pragma once

#include "base/vector.h"

#include <linux/perf_event.h>

struct perf_events {
    VECTOR(int) fds;
    VECTOR(uint64_t) times; /* how long each had been enabled at the last check */
};

/* Says why on failure. The caller closes them either way. */
bool perf_events_open(struct perf_events *events, struct perf_event_attr attributes);
void perf_events_close(struct perf_events *events);
/* False if a CPU has come online, or has been offline, which ends its event. */
bool perf_events_cover_all(struct perf_events *events);
