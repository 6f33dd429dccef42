/* For the waits for a lock that are found by a look at the threads. */
#pragma once

#include "events/event.h"

/* Whether the probes have seen this thread's wait begin. `state` may be NULL. */
bool contention_follows(const void *state, uint32_t thread_id);
