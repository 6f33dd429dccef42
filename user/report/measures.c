#include "report/measures.h"

#include "base/clock.h"
#include "model/event_table.h"
#include "report/view.h"

#include <math.h>

#define DEVIATIONS 4 /* which chance does not reach in a table of thousands of rows */
#define USUAL_THINNING 16
#define TIME_DRIFT 0.03 /* clocks, caches and neighbours change how long the same work takes */

/* A grain is the total of a type that counts the events or the samples, or else a fixed size. */
static const struct grain {
    const char *type, *counted_by;
    double size; /* in the unit of `counted_by`, if there is one */
    bool is_exact;
} grains[] = {
    {"samples", NULL, 1, false},
    {"cpu", "samples", 1, false},
    {"alloc_space", NULL, 100 << 10, false},
    {"alloc_objects", "alloc_space", 100 << 10, false},
    {"inuse_space", NULL, 100 << 10, false},
    {"inuse_objects", "inuse_space", 100 << 10, false},
    {"uncollected_space", NULL, 100 << 10, false},
    {"resident_space", NULL, 256 << 10, false},
    {"off_cpu", NULL, EXACT_WAIT, false},
    {"await_time", NULL, 50 * MILLISECOND, false},
    {"gc_pause", "gc_pauses", 1, false},
    {"delay", "contentions", 1, false},
    {"caused_delay", "contentions", 1, false},
    {"contentions", NULL, 1, false},
    {"loh_space", "loh_objects", 1, true},
    {"loh_objects", NULL, 1, true},
    {"exceptions", NULL, 1, true},
    {"gcs", NULL, 1, true},
    {"gc_pauses", NULL, 1, true},
    {"gc_triggers", NULL, 1, true},
    {"induced_gcs", NULL, 1, true},
};

static double total_of(const struct profile *profile, const char *name)
{
    int type = profile_find_type(profile, name);
    double total = 0;
    if (type >= 0)
        SAMPLES_FOR_EACH (id, profile, type)
            total += fabs((double)profile_values(profile, id)[type]);
    return total;
}

/* What the cost limit has scaled up rests on fewer samples. */
static double thinning_of(const struct profile *profile, size_t type)
{
    double all = 0, scaled = 0;
    SAMPLES_FOR_EACH (id, profile, type) {
        double value = fabs((double)profile_values(profile, id)[type]);
        all += value;
        scaled +=
            profile_find_label(profile, profile_sample(profile, id), "estimated").key ? value : 0;
    }
    return all > 0 ? 1 + USUAL_THINNING * scaled / all : 1;
}

/* An exact count varies too, if it is of the events that happen to fall within a capture. */
static double grain_of(const struct profile *profile, const struct measure *measure)
{
    for (const struct grain *grain = grains; grain < grains + COUNT_OF(grains); grain++) {
        if (strcmp(grain->type, measure->name) != 0 || (grain->is_exact && !measure->is_rate))
            continue;
        if (!grain->counted_by)
            return grain->size;
        double count = total_of(profile, grain->counted_by);
        return count > 0 ? grain->size * total_of(profile, grain->type) / count : 0;
    }
    return 0;
}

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
        struct measure measure = {type_name(new, type),
                                  type_unit(new, type),
                                  {type, type},
                                  false,
                                  {SECOND, SECOND},
                                  {0},
                                  0};
        if (side_count > 1 && !find_type(old, &measure, &measure.types[SIDE_OLD]))
            continue;
        if (side_count > 1 && !options->is_absolute && old->duration && new->duration &&
            !is_level(measure.name)) {
            measure.is_rate = true;
            measure.durations[SIDE_OLD] = old->duration;
            measure.durations[SIDE_NEW] = new->duration;
        }
        for (size_t side = 0; side_count > 1 && side < side_count; side++)
            measure.grains[side] = grain_of(inputs[side].profile, &measure) *
                                   thinning_of(inputs[side].profile, measure.types[side]);
        if (measure.grains[SIDE_NEW] > 0 &&
            (strcmp(measure.unit, "nanoseconds") == 0 || strcmp(measure.name, "samples") == 0))
            measure.drift = TIME_DRIFT;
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

bool measure_is_noise(const struct measure *measure, const int64_t values[SIDE_COUNT])
{
    double scaled[SIDE_COUNT], variance = 0;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        scaled[side] = (double)values[side] * measure_scale(measure, side);
        variance += fabs(scaled[side]) * measure->grains[side] * measure_scale(measure, side);
    }
    double change = scaled[SIDE_NEW] - scaled[SIDE_OLD],
           drift = measure->drift * (scaled[SIDE_NEW] + scaled[SIDE_OLD]) / 2;
    return change * change < DEVIATIONS * DEVIATIONS * (variance + drift * drift);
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
