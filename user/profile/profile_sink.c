#include "profile/profile_sink.h"

#include "events/event.h"
#include "profile/builder.h"

#include <malloc.h>

enum {
    ROWS_IN_BOTH = 16 * 1024, /* the most stacks that are in the model and in the profile at once */
};

static void add(struct sink *base, const struct model *model, const struct observation *observation)
{
    (void)model;
    struct profile_sink *sink = (struct profile_sink *)base;
    struct totals *totals = &sink->totals;
    size_t row;
    totals->model->dropped += !totals_add(totals, observation, &row);
    if (!row || !sink->bins.step || events_include(LEVEL_EVENTS, observation->event))
        return;
    for (size_t i = 0; i < totals->width; i++)
        if (observation->values.of[totals->kept[i]])
            time_bins_add(&sink->bins, row - 1, i, observation,
                          observation->values.of[totals->kept[i]]);
}

void profile_sink_init(struct profile_sink *sink, struct model *model, unsigned events,
                       int64_t cpu_period)
{
    *sink = (struct profile_sink){.sink = {add}, .events = events, .cpu_period = cpu_period};
    totals_init(&sink->totals, model, events);
}

void profile_sink_free(struct profile_sink *sink)
{
    totals_clear(&sink->totals);
    id_map_free(&sink->bins.sums);
}

static void add_types(const struct profile_sink *sink, struct profile *profile)
{
    enum value_id leading = event_table[__builtin_ctz(sink->events)].leading;
    for (size_t i = 0; i < sink->totals.width; i++) {
        const struct sample_type *kept = &sample_types[sink->totals.kept[i]];
        struct profile_value_type type = {.name = profile_add_text(profile, kept->name)};
        type.unit = profile_add_text(profile, kept->unit);
        profile->types[profile->type_count++] = type;
        if (sink->totals.kept[i] == leading)
            profile->period_type = type;
    }
    profile->default_type = profile->period_type.name;
    profile->period = leading == VALUE_CPU ? sink->cpu_period : 1;
}

struct flush {
    struct totals *totals;
    struct profile_builder builder;
    uint32_t *samples; /* by row; or NULL */
};

static labels_id finish_labels(const struct totals *totals, size_t index)
{
    struct totals_row row = totals->rows.items[index];
    for (size_t type = 0; type < totals->width; type++) {
        const struct event_ops *event = event_ops[sample_types[totals->kept[type]].event];
        if (event->finish_labels && totals->values.items[index * totals->width + type])
            row.trace.labels = event->finish_labels(totals->model, row.trace);
    }
    if (!row.longest)
        return row.trace.labels;
    struct sample_labels labels;
    model_labels(totals->model, row.trace.labels, &labels);
    model_label_number(totals->model, &labels, "longest", row.longest);
    return model_add_labels(totals->model, &labels);
}

static void move_row(void *context, size_t index)
{
    struct flush *flush = context;
    const struct totals *totals = flush->totals;
    if (index % ROWS_IN_BOTH == ROWS_IN_BOTH - 1) {
        model_sweep_traces(totals->model);
        malloc_trim(0);
    }
    struct totals_row row = totals->rows.items[index];
    row.trace.labels = finish_labels(totals, index);
    uint32_t sample =
        profile_builder_add(&flush->builder, totals->model, row.trace, row.is_estimate);
    totals->model->dropped += !sample;
    if (flush->samples)
        flush->samples[index] = sample;
    /* Traces that differ in the model can be equal once they are named. */
    for (size_t type = 0; sample && type < totals->width; type++) {
        int64_t *sum = &profile_values(flush->builder.profile, sample)[type];
        *sum = wrapping_sum(*sum, totals->values.items[index * totals->width + type]);
    }
}

void profile_sink_flush(struct profile_sink *sink, int64_t wall_offset, struct profile *into)
{
    struct flush flush = {.totals = &sink->totals,
                          .samples = calloc(sink->totals.rows.count + 1, sizeof(*flush.samples))};
    profile_builder_init(&flush.builder, into);
    add_types(sink, into);
    totals_drain(&sink->totals, move_row, &flush);
    profile_builder_free(&flush.builder);
    if (sink->bins.step)
        time_bins_flush(&sink->bins, flush.samples, wall_offset, into);
    free(flush.samples);
}
