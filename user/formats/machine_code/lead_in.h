/*
 * Finds the code that leads to an instruction. The JIT gives no IL offset to the blocks that it
 * makes itself, as around an inlined virtual call, and lays them out apart from their statement.
 */
#pragma once

#include "base/span.h"

#include <stdint.h>

enum {
    MAX_LEAD_IN_CODE = 256 << 10,
};

struct lead_in_search {
    struct span code; /* of one method, with no data in it */
    bool is_arm64;
    size_t cost; /* of one call of `accept`, in bytes read; it bounds the number of calls */
    bool (*accept)(uint32_t offset, void *context);
    void *context;
};

/*
 * Offers the instructions from which control reaches an offset, nearest first, and then those that
 * lie before it. Returns whether one was accepted.
 */
bool lead_in_find(const struct lead_in_search *search, uint32_t offset);
