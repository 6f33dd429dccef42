/*
 * The distinct stacks of one or two profiles, as they are drawn: by names alone, with the process
 * as the root and an allocated or thrown type as the leaf.
 */
#pragma once

#include "report/frame_kind.h"
#include "report/measures.h"

enum stacks_option {
    STACKS_WITH_PIDS = 1,
    STACKS_FOLDING_UNNAMED = 2, /* a run of one native file's unnamed frames becomes one */
    STACKS_OF_SHOWN_MEASURE = 4,
};

struct stack {
    const uint32_t *frames; /* root first; ids are counted from 1 */
    size_t depth;
    const int64_t *values; /* see stacks_value */
};

struct stacks {
    struct measures measures;
    bool is_estimated[MAX_SAMPLE_TYPES]; /* by measure */
    struct intern frames, paths;
    VECTOR(uint8_t) kinds;
    VECTOR(int64_t) values;
    VECTOR(struct stack) sorted; /* by their frames' names */
    bool failed;                 /* out of memory */
};

/* `options` are of enum stacks_option. False when out of memory. Free them either way. */
bool stacks_build(struct stacks *stacks, const struct measures *measures, unsigned options);
void stacks_free(struct stacks *stacks);
struct span stacks_name(const struct stacks *stacks, uint32_t frame);

static inline enum frame_kind stacks_kind(const struct stacks *stacks, uint32_t frame)
{
    return stacks->kinds.items[frame - 1];
}

static inline int64_t stacks_value(const struct stacks *stacks, const struct stack *stack,
                                   size_t measure, size_t side)
{
    return stack->values[measure * stacks->measures.side_count + side];
}
