#include "base/clock.h"

#define LONGEST_GUESS (MILLISECOND / 5)

int64_t clock_thread_time(void)
{
    static _Thread_local int64_t read_at, time;
    int64_t now = clock_now();
    if (now - read_at > LONGEST_GUESS) {
        time = clock_read(CLOCK_THREAD_CPUTIME_ID);
        now = read_at = clock_now();
    }
    return time + now - read_at;
}
