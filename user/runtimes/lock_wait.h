/* The lock that a blocked thread waits for. Threads go by their numbers in their own namespace. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct lock_wait {
    uint32_t thread;
    uint64_t stack_pointer;

    /* The answer, which starts zeroed. */
    bool is_waiting, has_time_out;
    uint32_t holder; /* or 0 */
    uint64_t type;   /* the handle of the type of what is locked; or 0 */
};
