#include "probes/estimate.h"

#define LARGEST_VALUE 1e18

void estimate_init(struct estimate *estimate, struct model *model, enum event_kind event, int pid)
{
    *estimate = (struct estimate){.event = event, .pid = pid};
    totals_init(&estimate->samples, model, 1U << event);
}

void estimate_clear(struct estimate *estimate)
{
    totals_clear(&estimate->samples);
    estimate->period_start = estimate->period_end = estimate->filled = (struct progress){0};
}

void estimate_begin_period(struct estimate *estimate, struct progress now)
{
    estimate_clear(estimate);
    estimate->period_start = now;
    estimate->period_end.time = INT64_MAX;
}

void estimate_end_period(struct estimate *estimate, struct progress now)
{
    estimate->period_end = estimate->filled = now;
}

void estimate_add(struct estimate *estimate, const struct observation *observation)
{
    int64_t end = observation->time + observation->duration;
    /* With a counter for the total, a few thinned hits would only outweigh the exact shares. */
    if (observation->flags & OBSERVED_ESTIMATE && estimate->period_start.counter.numbers)
        return;
    if (end >= estimate->period_start.time && end <= estimate->period_end.time)
        totals_add(&estimate->samples, observation, &(size_t){0});
}

/* The runtime's own count gives the total. Without one, events go with the work done. */
static double scale_of_gap(const struct estimate *estimate, struct progress now)
{
    double seen = 0;
    for (size_t row = 0; row < estimate->samples.rows.count; row++)
        seen +=
            (double)totals_values(&estimate->samples, row).of[event_table[estimate->event].counted];
    uint64_t missed;
    if (seen > 0 && runtime_counter_growth(estimate->filled.counter, now.counter, &missed))
        return (double)missed / seen;
    int64_t in_period = estimate->period_end.work - estimate->period_start.work;
    /* The probes' cost is itself an estimate, and may come to more than all of the CPU time. */
    int64_t least = (estimate->period_end.time - estimate->period_start.time) / 100 + 1;
    return (double)(now.work - estimate->filled.work) /
           (double)(in_period > least ? in_period : least);
}

bool estimate_fill(struct estimate *estimate, struct sink *sink, struct progress now)
{
    const struct totals *samples = &estimate->samples;
    double scale = scale_of_gap(estimate, now), rest[VALUE_COUNT] = {0};
    struct observation guess = {.event = estimate->event,
                                .flags = OBSERVED_ESTIMATE,
                                .time = estimate->filled.time,
                                .duration = now.time - estimate->filled.time,
                                .pid = estimate->pid};
    if (estimate->scaler.scale && scale > 0)
        estimate->scaler.scale(estimate->scaler.context, estimate->period_start.time,
                               estimate->period_end.time, scale);
    for (size_t row = 0; !estimate->scaler.scale && scale > 0 && row < samples->rows.count; row++) {
        guess.trace = samples->rows.items[row].trace;
        guess.values = totals_values(samples, row);
        for (size_t i = 0; i < VALUE_COUNT; i++) {
            int64_t *value = &guess.values.of[i];
            if (!*value)
                continue;
            /* What rounding takes from one sample goes to the next. */
            rest[i] += (double)*value * scale;
            *value = rest[i] > 0 && rest[i] < LARGEST_VALUE ? (int64_t)(rest[i] + 0.5) : 0;
            rest[i] -= (double)*value;
        }
        sink->add(sink, samples->model, &guess);
    }
    estimate->filled = now;
    return samples->rows.count > 0;
}
