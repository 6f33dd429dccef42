#include "report/measures.h"

#include "base/clock.h"
#include "model/event_table.h"
#include "report/view.h"

#include <math.h>

static bool find_type(const struct profile *profile, const struct measure *measure, size_t *type)
{
    for (*type = 0; *type < profile->type_count; ++*type)
        if (strcmp(type_name(profile, *type), measure->name) == 0 &&
            strcmp(type_unit(profile, *type), measure->unit) == 0)
            return true;
    return false;
}

/* Memory in use does not grow with the time spent watching it. */
static bool is_level(const char *name)
{
    return span_starts_with(span_from(name), "inuse_") || sample_type_is_level(name);
}

void measures_find(struct measures *measures, const struct report_input *inputs, size_t side_count,
                   const struct report_options *options)
{
    *measures = (struct measures){.inputs = inputs, .side_count = side_count};
    const struct profile *old = inputs[SIDE_OLD].profile, *new = inputs[side_count - 1].profile;
    for (size_t type = 0; type < new->type_count; type++) {
        struct measure measure = {
            type_name(new, type), type_unit(new, type), {type, type}, false, {SECOND, SECOND}};
        if (side_count > 1 && !find_type(old, &measure, &measure.types[SIDE_OLD]))
            continue;
        if (side_count > 1 && !options->is_absolute && old->duration && new->duration &&
            !is_level(measure.name)) {
            measure.is_rate = true;
            measure.durations[SIDE_OLD] = old->duration;
            measure.durations[SIDE_NEW] = new->duration;
        }
        if ((int)type == type_shown(new, options->type))
            measures->shown = measures->count;
        measures->items[measures->count++] = measure;
    }
}

double measure_scale(const struct measure *measure, enum side side)
{
    return (double)SECOND / (double)measure->durations[side];
}

double measure_growth(const struct measure *measure, const int64_t values[SIDE_COUNT])
{
    /* Exact, so that growth which equals a limit is not above it. */
    __int128 old = (__int128)values[SIDE_OLD] * measure->durations[SIDE_NEW];
    __int128 new = (__int128)values[SIDE_NEW] * measure->durations[SIDE_OLD];
    if (!old)
        return !new ? 0 : new > 0 ? INFINITY : -INFINITY;
    return (double)(100 * (long double)(new - old) / (long double)(old < 0 ? -old : old));
}

void measures_total(const struct measures *measures, const struct measure *measure,
                    int64_t totals[SIDE_COUNT])
{
    for (size_t side = 0; side < measures->side_count; side++) {
        const struct profile *profile = measures->inputs[side].profile;
        totals[side] = 0;
        SAMPLES_FOR_EACH (id, profile, measure->types[side])
            totals[side] += profile_values(profile, id)[measure->types[side]];
    }
}

int64_t measure_stretch(const struct measure *measure, enum side side, int64_t value)
{
    int64_t own = measure->durations[side], other = measure->durations[!side];
    if (value <= 0 || own >= other)
        return value > 0 ? value : 0;
    __int128 stretched = ((__int128)value * other + own / 2) / own;
    return stretched < INT64_MAX ? (int64_t)stretched : INT64_MAX;
}
