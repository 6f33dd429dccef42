#include "model/totals.h"

void totals_init(struct totals *totals, struct model *model, unsigned events)
{
    *totals = (struct totals){.model = model};
    for (enum value_id id = 0; id < VALUE_COUNT; id++)
        if (events_include(events, sample_types[id].event))
            totals->kept[totals->width++] = id;
}

void totals_drain(struct totals *totals, void (*take)(void *context, size_t row), void *context)
{
    id_map_free(&totals->by_trace[false]);
    id_map_free(&totals->by_trace[true]);
    for (size_t i = 0; i < totals->rows.count; i++) {
        if (take)
            take(context, i);
        model_release(totals->model, totals->rows.items[i].trace);
    }
    VECTOR_FREE(&totals->rows);
    VECTOR_FREE(&totals->values);
}

void totals_clear(struct totals *totals)
{
    totals_drain(totals, NULL, NULL);
}

/* The row's number, from 1; 0 when out of memory. */
static size_t find_or_add(struct totals *totals, struct totals_row row)
{
    struct id_map *rows = &totals->by_trace[row.is_estimate];
    uint64_t key = (uint64_t)row.trace.stack << 32 | row.trace.labels;
    size_t number = id_map_get(rows, key);
    if (number || !trace_is_whole(row.trace) || !VECTOR_RESERVE(&totals->rows, 1) ||
        !VECTOR_RESERVE(&totals->values, totals->width) ||
        !id_map_put(rows, key, totals->rows.count + 1))
        return number;
    model_hold(totals->model, row.trace);
    for (size_t i = 0; i < totals->width; i++)
        totals->values.items[totals->values.count++] = 0;
    totals->rows.items[totals->rows.count] = row;
    return ++totals->rows.count;
}

bool totals_add(struct totals *totals, const struct observation *observation, size_t *row)
{
    bool has_value = false;
    *row = 0;
    for (size_t i = 0; i < totals->width; i++)
        has_value |= observation->values.of[totals->kept[i]] != 0;
    if (!has_value)
        return true;
    size_t number = *row = find_or_add(
        totals, (struct totals_row){observation->trace, observation->flags & OBSERVED_ESTIMATE, 0});
    if (number && observation->longest > totals->rows.items[number - 1].longest)
        totals->rows.items[number - 1].longest = observation->longest;
    for (size_t i = 0; number && i < totals->width; i++) {
        int64_t *sum = &totals->values.items[(number - 1) * totals->width + i];
        *sum = wrapping_sum(*sum, observation->values.of[totals->kept[i]]);
    }
    return number;
}

struct values totals_values(const struct totals *totals, size_t row)
{
    struct values values = {0};
    for (size_t i = 0; i < totals->width; i++)
        values.of[totals->kept[i]] = totals->values.items[row * totals->width + i];
    return values;
}
