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

/* For work that may take only a share of the time: moves on the moment when it is made up for. */
static inline void add_debt(int64_t *paid_off_at, int64_t now, int64_t debt)
{
    if (debt > 0)
        *paid_off_at = (*paid_off_at > now ? *paid_off_at : now) + debt;
}
