#include "probes/estimate.h"

#define LARGEST_VALUE 1e18

void estimate_clear(struct estimate *estimate)
{
    profile_free(&estimate->samples);
    *estimate = (struct estimate){0};
}

void estimate_begin_turn(struct estimate *estimate, const struct ledger *capture,
                         struct progress now)
{
    estimate_clear(estimate);
    estimate->samples.type_count = capture->profile->type_count;
    estimate->turn = (struct ledger){.profile = &estimate->samples, .events = capture->events};
    estimate->turn_start = now;
    estimate->turn_end.time = INT64_MAX;
}

void estimate_end_turn(struct estimate *estimate, struct progress now)
{
    estimate->turn_end = estimate->filled = now;
}

struct books estimate_books(struct estimate *estimate, struct ledger *capture, int64_t time)
{
    bool is_in_turn = time >= estimate->turn_start.time && time <= estimate->turn_end.time;
    return (struct books){capture, is_in_turn ? &estimate->turn : NULL};
}

/* The runtime's own count makes the total exact. Without one, events go with the work done. */
static double scale_of_gap(const struct estimate *estimate, enum column column, struct progress now)
{
    double seen = 0;
    for (uint32_t id = 1; id <= intern_count(&estimate->samples.samples); id++)
        seen += (double)ledger_values(&estimate->turn, id).of[column];
    uint64_t missed;
    if (seen > 0 && runtime_counter_growth(estimate->filled.counter, now.counter, &missed))
        return (double)missed / seen;
    int64_t in_turn = estimate->turn_end.work - estimate->turn_start.work;
    /* The probes' cost is itself an estimate, and may come to more than all of the CPU time. */
    int64_t least = (estimate->turn_end.time - estimate->turn_start.time) / 100 + 1;
    return (double)(now.work - estimate->filled.work) / (double)(in_turn > least ? in_turn : least);
}

bool estimate_fill(struct estimate *estimate, struct ledger *capture, enum column column,
                   struct progress now)
{
    double scale = scale_of_gap(estimate, column, now), rest[COLUMN_COUNT] = {0};
    for (uint32_t id = 1; scale > 0 && id <= intern_count(&estimate->samples.samples); id++) {
        struct values values = ledger_values(&estimate->turn, id);
        bool has_value = false;
        for (size_t i = 0; i < COLUMN_COUNT; i++) {
            if (!values.of[i])
                continue;
            /* What rounding takes from one sample goes to the next. */
            rest[i] += (double)values.of[i] * scale;
            values.of[i] = rest[i] > 0 && rest[i] < LARGEST_VALUE ? (int64_t)(rest[i] + 0.5) : 0;
            rest[i] -= (double)values.of[i];
            has_value |= values.of[i] > 0;
        }
        struct stack stack;
        stack_from_sample(&stack, profile_sample(&estimate->samples, id));
        stack_mark_estimated(&stack, capture->profile);
        if (has_value)
            ledger_add(capture, &stack, &values);
    }
    estimate->filled = now;
    return intern_count(&estimate->samples.samples) > 0;
}

void estimate_forget_samples(struct estimate *estimate)
{
    intern_free(&estimate->samples.samples);
    estimate->samples.values.count = 0;
    estimate->turn_start.time = INT64_MAX; /* the rest of this turn is no fair sample of it */
}
