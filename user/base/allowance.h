/* Bounds the work on records that share or overlap their parts, which would make it quadratic. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Always false once the allowance is used up. */
static inline bool spend(uint64_t *allowance, uint64_t cost)
{
    *allowance = cost < *allowance ? *allowance - cost : 0;
    return *allowance > 0;
}
