/*
 * The waits for a lock that go on at the end of a slice. The probes have not seen those that began
 * before them, and no holder has let go, so both come from a look at the threads.
 */
#pragma once

#include "capture/target_setup.h"

/* Gives the sinks their time in a slice that has just ended. */
void stuck_locks_report(struct target_setup *setup, int64_t since, int64_t until);
