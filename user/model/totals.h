/* Adds up observations by their traces, which it holds. */
#pragma once

#include "model/observation.h"

struct totals_row {
    struct trace trace;
    bool is_estimate;
    int64_t longest;
};

struct totals {
    struct model *model;
    enum value_id kept[VALUE_COUNT]; /* the values of the chosen events, in order */
    size_t width;
    VECTOR(struct totals_row) rows;
    VECTOR(int64_t) values;    /* `width` for each row */
    struct id_map by_trace[2]; /* by is_estimate: a row's number, from 1 */
};

void totals_init(struct totals *totals, struct model *model, unsigned events);
/* Leaves it empty, and ready. */
void totals_clear(struct totals *totals);
/* The same, but `take` sees each row just before its trace is released. */
void totals_drain(struct totals *totals, void (*take)(void *context, size_t row), void *context);
/* False when out of memory. `row` is its number, from 1; or 0 if it has no value. */
bool totals_add(struct totals *totals, const struct observation *observation, size_t *row);
struct values totals_values(const struct totals *totals, size_t row);
