#include "profile/merge.h"

#include "profile/copier.h"
#include "profile/level_merge.h"
#include "profile/timeline.h"

/* Before the samples are merged. A timeline that lacked some of them would mislead. */
static void merge_steps(struct profile *into, const struct profile *from)
{
    if (!intern_count(&into->samples) && !into->duration) {
        into->timeline.step = from->timeline.step;
        into->timeline.origin = from->timeline.origin;
    } else if (!profile_has_timeline(from)) {
        timeline_free(&into->timeline);
    } else if (profile_has_timeline(into) && into->timeline.step < from->timeline.step) {
        timeline_coarsen(&into->timeline, from->timeline.step);
    }
}

/* `copies` has the id in `into` of each sample. */
static void merge_cells(struct profile_copier *copier, const size_t *columns,
                        const uint32_t *copies)
{
    struct timeline *timeline = &copier->into->timeline;
    if (copier->failed || !timeline->step)
        return;
    CELLS_FOR_EACH (cell, copier->from) {
        int64_t time = timeline_floor(timeline, cell->time + copier->from->timeline.step / 2);
        copier->failed |= !VECTOR_PUSH(
            &timeline->cells, (struct timeline_cell){time, cell->value, copies[cell->sample],
                                                     (uint32_t)columns[cell->type]});
    }
}

static void merge_samples(struct profile_copier *copier, const size_t *columns)
{
    const struct profile *from = copier->from;
    struct level_merge levels;
    uint32_t *copies = calloc((size_t)intern_count(&from->samples) + 1, sizeof(*copies));
    if (!copies) {
        copier->failed = true;
        return;
    }
    copier->failed |= !level_merge_open(&levels, copier->into, from, columns);
    for (uint32_t id = 1; id <= intern_count(&from->samples) && !copier->failed; id++) {
        if (!profile_sample_counts(from, id))
            continue;
        uint32_t copy = copies[id] = profile_copy_sample(copier, profile_sample(from, id));
        copier->failed |= !copy;
        bool is_outdated = level_merge_is_outdated(&levels, id);
        for (size_t i = 0; copy && i < from->type_count; i++) {
            if (is_outdated && levels.is_level[i])
                continue;
            int64_t *sum = &profile_values(copier->into, copy)[columns[i]];
            copier->failed |= __builtin_add_overflow(*sum, profile_values(from, id)[i], sum);
        }
    }
    level_merge_close(&levels);
    merge_cells(copier, columns, copies);
    free(copies);
}

static struct profile_value_type copy_type(struct profile_copier *copier,
                                           struct profile_value_type type)
{
    type.name = profile_copy_string(copier, type.name);
    type.unit = profile_copy_string(copier, type.unit);
    return type;
}

/* Finds the place in `into` of each type in `from`. */
static void merge_types(struct profile_copier *copier, size_t *columns)
{
    struct profile *into = copier->into;
    const struct profile *from = copier->from;
    bool is_taken[MAX_SAMPLE_TYPES] = {0}; /* a profile may list one type twice */
    for (size_t i = 0; i < from->type_count && !copier->failed; i++) {
        struct profile_value_type type = copy_type(copier, from->types[i]);
        size_t at = 0;
        while (at < into->type_count &&
               (is_taken[at] || !span_equals(SPAN_OF(type), SPAN_OF(into->types[at]))))
            at++;
        columns[i] = at;
        if (at < into->type_count || profile_add_type(into, type))
            is_taken[at] = true;
        else
            copier->failed = true;
    }
    if (!into->period_type.name && !into->period) {
        into->period_type = copy_type(copier, from->period_type);
        into->period = from->period;
    }
    if (!into->default_type)
        into->default_type = profile_copy_string(copier, from->default_type);
}

static void merge_comments(struct profile_copier *copier)
{
    struct id_map present = {0};
    VECTOR_FOR_EACH (comment, &copier->into->comments)
        copier->failed |= !id_map_put(&present, *comment, true);
    VECTOR_FOR_EACH (comment, &copier->from->comments) {
        uint32_t copy = profile_copy_string(copier, *comment);
        if (!id_map_get(&present, copy))
            copier->failed |=
                !id_map_put(&present, copy, true) || !VECTOR_PUSH(&copier->into->comments, copy);
    }
    id_map_free(&present);
}

/* Before the times are merged. Those beyond the limit are left out. */
static void merge_vitals(struct profile_copier *copier)
{
    bool is_later = profile_end_time(copier->from) >= profile_end_time(copier->into);
    VECTOR_FOR_EACH (vitals, &copier->from->vitals) {
        struct process_vitals copy = *vitals;
        for (size_t i = 0; i < copy.label_count; i++) {
            copy.labels[i].key = profile_copy_string(copier, copy.labels[i].key);
            copy.labels[i].text = profile_copy_string(copier, copy.labels[i].text);
        }
        copier->failed |= copy.figures.known &&
                          !profile_add_vitals(copier->into, &copy, is_later) &&
                          copier->into->vitals.count < MAX_VITALS;
    }
}

static void merge_times(struct profile *into, const struct profile *from)
{
    int64_t into_end = profile_end_time(into), from_end = profile_end_time(from);
    bool fits = from->duration <= LATEST_TIME - into->duration;
    into->duration = fits ? into->duration + from->duration : LATEST_TIME;
    if (!from->start_time)
        return;
    if (!into->start_time || from->start_time < into->start_time)
        into->start_time = from->start_time;
    into->end_time = into_end > from_end ? into_end : from_end;
    if (into_end && into->duration > into->end_time - into->start_time)
        into->duration = into->end_time - into->start_time;
}

bool profile_merge(struct profile *into, const struct profile *from)
{
    struct profile_copier copier = profile_copier_for(into, from);
    size_t columns[MAX_SAMPLE_TYPES] = {0};
    merge_types(&copier, columns);
    merge_steps(into, from);
    merge_samples(&copier, columns);
    profile_copy_app_prefixes(&copier);
    merge_comments(&copier);
    merge_vitals(&copier);
    merge_times(into, from);
    profile_copier_free(&copier);
    return !copier.failed;
}
