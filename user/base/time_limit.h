/* Bounds a piece of work by its thread's CPU time and by a deadline. It is cheap to ask often. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>

struct time_limit {
    int64_t deadline, cpu_deadline;
    int64_t sure_until; /* reading the CPU time is a system call, and not needed before this */
};

static inline struct time_limit time_limit_of(int64_t cpu_time, int64_t deadline)
{
    return (struct time_limit){deadline, clock_read(CLOCK_THREAD_CPUTIME_ID) + cpu_time, 0};
}

static inline bool time_limit_holds(struct time_limit *limit)
{
    int64_t now = clock_now();
    if (now >= limit->sure_until && now < limit->deadline) {
        int64_t left = limit->cpu_deadline - clock_read(CLOCK_THREAD_CPUTIME_ID);
        limit->sure_until = left < limit->deadline - now ? now + left : limit->deadline;
        limit->deadline = left > 0 ? limit->deadline : now;
    }
    return now < limit->deadline;
}
