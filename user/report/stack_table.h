/*
 * The distinct stacks of one or two profiles, as they are drawn: by names alone, with the process
 * as the root and an allocated or thrown type as the leaf.
 */
#pragma once

#include "report/frame_kind.h"
#include "report/measures.h"

enum stack_table_option {
    STACK_TABLE_WITH_PIDS = 1,
    STACK_TABLE_FOLDING_UNNAMED = 2, /* a run of one native file's unnamed frames becomes one */
    STACK_TABLE_OF_SHOWN_MEASURE = 4,
};

struct stack_row {
    const uint32_t *frames; /* root first; ids are counted from 1 */
    size_t depth;
    const int64_t *values; /* see stack_table_value */
};

struct stack_table {
    struct measures measures;
    bool is_estimated[MAX_SAMPLE_TYPES]; /* by measure */
    struct intern frames, paths;
    VECTOR(uint8_t) kinds;
    VECTOR(int64_t) values;
    VECTOR(struct stack_row) sorted; /* by their frames' names */
    bool failed;                     /* out of memory */
};

/* `options` are of enum stack_table_option. False when out of memory. Free them either way. */
bool stack_table_build(struct stack_table *stacks, const struct measures *measures,
                       unsigned options);
void stack_table_free(struct stack_table *stacks);
struct span stack_table_name(const struct stack_table *stacks, uint32_t frame);

static inline enum frame_kind stack_table_kind(const struct stack_table *stacks, uint32_t frame)
{
    return stacks->kinds.items[frame - 1];
}

static inline int64_t stack_table_value(const struct stack_table *stacks,
                                        const struct stack_row *stack, size_t measure, size_t side)
{
    return stack->values[measure * stacks->measures.side_count + side];
}
