/*
 * The distinct stacks of one or two profiles, as they are drawn: by names alone, with the process
 * as the root and an allocated or thrown type as the leaf. Of two profiles, generated names lose
 * their numbers.
 */
#pragma once

#include "report/frame_kind.h"
#include "report/measures.h"

enum stack_table_option {
    STACK_TABLE_WITH_PIDS = 1,
    STACK_TABLE_FOLDING_UNNAMED = 2, /* a run of one native file's unnamed frames becomes one */
    STACK_TABLE_OF_SHOWN_MEASURE = 4,
    STACK_TABLE_WITH_DETAILS = 8, /* stacks differ by their lines and these labels too */
};

enum stack_label {
    STACK_ENDPOINT,
    STACK_THREAD,
    STACK_WAIT,
    STACK_LABEL_COUNT,
};

struct stack_row {
    const uint32_t *frames; /* root first; ids are counted from 1 */
    size_t depth;
    /* With details, ids of the table's texts: a "file:line" for each frame, and the labels. */
    const uint32_t *lines, *labels;
    uint32_t path;         /* its number, from 1 */
    const int64_t *values; /* see stack_table_value */
};

struct stack_table {
    struct measures measures;
    bool is_estimated[MAX_SAMPLE_TYPES]; /* by measure */
    struct intern frames, paths, texts;
    VECTOR(uint32_t) sample_paths; /* with details: of each sample of the first side, or 0 */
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
