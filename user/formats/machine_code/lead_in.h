/*
 * Finds the code that leads to an instruction. The JIT gives no IL offset to the blocks that it
 * makes itself, as around an inlined virtual call, and lays them out apart from their statement.
 */
#pragma once

#include "base/span.h"
#include "base/vector.h"

enum {
    MAX_LEAD_IN_CODE = 256 << 10,
};

struct lead_in_step {
    uint32_t offset;
    bool goes_on, is_queued, was_refused;
};

struct lead_in_jump {
    uint64_t target;
    size_t from; /* a step's index */
};

/* A method's instructions and jumps, for any number of searches. A zeroed one is empty. */
struct lead_in_graph {
    VECTOR(struct lead_in_step) steps;
    VECTOR(struct lead_in_jump) jumps;
    uint32_t size; /* of the code */
};

struct lead_in_search {
    size_t cost; /* of one call of `accept`, in bytes read; it bounds the number of calls */
    bool (*accept)(uint32_t offset, void *context); /* what it refuses is not offered again */
    void *context;
};

/* For the code of one method, with no data in it. It stays empty if that is too large. */
void lead_in_graph_build(struct lead_in_graph *graph, struct span bytes, bool is_arm64);
void lead_in_graph_free(struct lead_in_graph *graph);
/*
 * Offers the instructions from which control reaches an offset, nearest first, and then those that
 * lie before it. Returns whether one was accepted.
 */
bool lead_in_find(struct lead_in_graph *graph, struct lead_in_search search, uint32_t offset);
