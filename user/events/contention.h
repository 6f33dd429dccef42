/* For the waits for a lock that are found by a look at the threads. */
#pragma once

#include "events/event.h"

/* Whether the probes have seen this thread's wait begin. `state` may be NULL. */
bool contention_follows(const void *state, uint32_t thread_id);
/* What is left to report of that wait gets the number of its cycle; 0 is none. */
void contention_set_deadlock(void *state, uint32_t thread_id, int64_t cycle);
/* The trace with the label `deadlock`. */
struct trace contention_with_deadlock(struct model *model, struct trace trace, int64_t cycle);
