#include "profile/timeline.h"

#include "base/clock.h"

#include <jansson.h>

#define PREFIX "# timeline "
#define LONGEST_STEP (86400 * SECOND)

enum {
    MAX_COMMENT_SIZE = 256,
};

void timeline_free(struct timeline *timeline)
{
    VECTOR_FREE(&timeline->cells);
    *timeline = (struct timeline){0};
}

int64_t timeline_floor(const struct timeline *timeline, int64_t time)
{
    int64_t past = (time - timeline->origin) % timeline->step;
    return time - (past < 0 ? past + timeline->step : past);
}

static int compare_cells(const void *left, const void *right)
{
    const struct timeline_cell *a = left, *b = right;
    return a->sample != b->sample ? COMPARE(a->sample, b->sample)
           : a->time != b->time   ? COMPARE(a->time, b->time)
                                  : COMPARE(a->type, b->type);
}

size_t timeline_sort(struct timeline *timeline)
{
    struct timeline_cell *last = NULL;
    size_t kept = 0, pairs = 0;
    VECTOR_SORT(&timeline->cells, compare_cells);
    VECTOR_FOR_EACH (cell, &timeline->cells) {
        pairs += !last || last->sample != cell->sample || last->time != cell->time;
        if (last && compare_cells(last, cell) == 0)
            last->value = wrapping_sum(last->value, cell->value);
        else
            *(last = &timeline->cells.items[kept++]) = *cell;
    }
    timeline->cells.count = kept;
    return pairs;
}

void timeline_coarsen(struct timeline *timeline, int64_t step)
{
    timeline->step = step;
    VECTOR_FOR_EACH (cell, &timeline->cells)
        cell->time = timeline_floor(timeline, cell->time);
}

int64_t timeline_end(const struct profile *profile)
{
    int64_t end = profile_end_time(profile), last = 0;
    VECTOR_FOR_EACH (cell, &profile->timeline.cells)
        last = cell->time > last ? cell->time : last;
    return last >= end ? last + profile->timeline.step : end;
}

void timeline_cut(struct profile *profile, int64_t from, int64_t to)
{
    struct timeline *timeline = &profile->timeline;
    size_t kept = 0;
    CELLS_FOR_EACH (cell, profile)
        if (cell->time >= timeline_floor(timeline, from) && cell->time < to)
            timeline->cells.items[kept++] = *cell;
    timeline->cells.count = kept;
    VECTOR_FOR_EACH (value, &profile->values)
        *value = 0;
    VECTOR_FOR_EACH (cell, &timeline->cells) {
        int64_t *sum = &profile_values(profile, cell->sample)[cell->type];
        *sum = wrapping_sum(*sum, cell->value);
    }
    VECTOR_FOR_EACH (vitals, &profile->vitals)
        vitals->figures = (struct vitals){0};
    profile->start_time = from;
    profile->end_time = to;
    profile->duration = to - from < profile->duration ? to - from : profile->duration;
}

void timeline_comment_write(const struct profile *profile, struct buffer *out)
{
    const struct timeline *timeline = &profile->timeline;
    buffer_printf(out, PREFIX "{\"start_ns\":%lld,\"step_ns\":%lld,\"lead_ns\":%lld}",
                  (long long)profile->start_time, (long long)timeline->step,
                  (long long)(profile->start_time - timeline_floor(timeline, profile->start_time)));
}

bool timeline_comment_read(struct span comment, struct timeline *timeline, int64_t *start)
{
    struct span text = span_after(comment, strlen(PREFIX));
    if (!span_starts_with(comment, PREFIX) || text.size > MAX_COMMENT_SIZE)
        return false;
    json_t *root = json_loadb(text.data, text.size, 0, NULL);
    json_int_t first, step, lead;
    bool is_read = json_unpack(root, "{s:I,s:I,s:I}", "start_ns", &first, "step_ns", &step,
                               "lead_ns", &lead) == 0 &&
                   step >= MILLISECOND && step <= LONGEST_STEP && lead >= 0 && lead < step &&
                   first > LONGEST_STEP && first <= LATEST_TIME / 2;
    json_decref(root);
    if (is_read) {
        timeline->step = step;
        timeline->origin = first - lead;
        *start = first;
    }
    return is_read;
}
