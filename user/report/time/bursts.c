#include "report/time/bursts.h"

#include "base/clock.h"
#include "profile/timeline.h"
#include "report/activity.h"

#define SHORTEST_COLUMN (100 * MILLISECOND) /* a shorter one has too few samples */
#define FACTOR 1.5
#define FEWEST_SAMPLES 15 /* of the CPU, in a burst */

enum {
    MAX_PROCESSES = 8,
    MAX_BURSTS = 3, /* of a process */
    FEWEST_COLUMNS = 4,
    MAX_COLUMNS = 1 << 20,
};

/* In a burst, each step has FACTOR times the median, and `rate` more. */
static const struct threshold {
    const char *type;
    double rate; /* for each second */
    double excess;
} thresholds[] = {
    {"cpu", 0.3e9, 0.3e9},
    {"alloc_space", 200e6, 200e6},
    {"exceptions", 200, 200},
    {"delay", 2e9, 1e9},
};

struct series {
    const struct view *view;
    const struct threshold *threshold;
    size_t type, count;
    int64_t start, step; /* of the columns */
    int64_t *columns, *sorted;
    int64_t *weights; /* by sample */
    bool *is_counted; /* by sample */
    struct row_key process;
};

static const struct threshold *threshold_of(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(thresholds); i++)
        if (strcmp(thresholds[i].type, name) == 0)
            return &thresholds[i];
    return NULL;
}

bool type_has_bursts(const char *name)
{
    return threshold_of(name);
}

double burst_excess(const struct burst *burst)
{
    return (double)burst->value - burst->usual * (double)(burst->end - burst->start) / SECOND;
}

static int compare_values(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static int compare_bursts(const void *left, const void *right)
{
    const struct burst *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->start, b->start);
}

#define SERIES_FOR_EACH(cell, series)                                                              \
    CELLS_FOR_EACH (cell, (series)->view->profile)                                                 \
        if ((cell)->type == (series)->type && (series)->is_counted[(cell)->sample])

/* Tier-up comes in bursts by its nature, and the application does not wait for it. */
static void fill(struct series *series)
{
    const struct view *view = series->view;
    SAMPLES_FOR_EACH (id, view->profile, series->type) {
        struct profile_sample sample = profile_sample(view->profile, id);
        series->is_counted[id] = is_same_process(process_key(view, sample), series->process) &&
                                 !sample_is_for_tiering(view, sample);
    }
    memset(series->columns, 0, series->count * sizeof(*series->columns));
    SERIES_FOR_EACH (cell, series) {
        size_t column = (size_t)((cell->time - series->start) / series->step);
        if (column < series->count)
            series->columns[column] = wrapping_sum(series->columns[column], cell->value);
    }
    memcpy(series->sorted, series->columns, series->count * sizeof(*series->columns));
    qsort(series->sorted, series->count, sizeof(*series->sorted), compare_values);
}

static int64_t weigh(const struct view *view, uint32_t sample, const void *series)
{
    (void)view;
    return ((const struct series *)series)->weights[sample];
}

/* Each sample weighs what it has in the burst, less its share of what it has at other times. */
static bool find_suspect(struct series *series, struct burst *burst)
{
    const struct profile *profile = series->view->profile;
    struct suspects suspects = {0};
    double length = (double)(burst->end - burst->start),
           ratio = length / ((double)series->count * (double)series->step - length);
    memset(series->weights, 0, (intern_count(&profile->samples) + 1) * sizeof(*series->weights));
    SERIES_FOR_EACH (cell, series)
        series->weights[cell->sample] += cell->time >= burst->start && cell->time < burst->end
                                             ? cell->value
                                             : -(int64_t)((double)cell->value * ratio);
    suspects_find(&suspects, series->view,
                  (struct suspect_query){.weigh = weigh, .context = series});
    burst->suspect = suspects_first_in(&suspects, series->process);
    if ((double)burst->suspect.value < burst_excess(burst) / 2)
        burst->suspect = (struct suspect){.key = series->process};
    VECTOR_FREE(&suspects.all);
    return !suspects.failed;
}

static void find_runs(const struct series *series, struct bursts *runs)
{
    double seconds = (double)series->step / SECOND;
    size_t middle = series->count / 2;
    double median = (double)series->sorted[middle];
    double high = FACTOR * median + series->threshold->rate * seconds;
    double least = series->threshold->excess;
    if (series->threshold == thresholds &&
        least < FEWEST_SAMPLES * (double)series->view->profile->period)
        least = FEWEST_SAMPLES * (double)series->view->profile->period;
    for (size_t at = 0; at < series->count; at++) {
        struct burst burst = {.start = series->start + (int64_t)at * series->step,
                              .usual = median / seconds};
        /* One lower step does not end it. */
        for (; at < series->count &&
               ((double)series->columns[at] >= high ||
                (burst.value && at + 1 < series->count && (double)series->columns[at + 1] >= high));
             at++)
            burst.value = wrapping_sum(burst.value, series->columns[at]);
        burst.end = series->start + (int64_t)at * series->step;
        if (burst_excess(&burst) >= least &&
            (burst.end - burst.start) / series->step * 2 <= (int64_t)series->count)
            runs->failed |= !VECTOR_PUSH(&runs->all, burst);
    }
    VECTOR_SORT(&runs->all, compare_bursts);
}

static void add_process(struct series *series, struct bursts *bursts)
{
    struct bursts runs = {0};
    fill(series);
    find_runs(series, &runs);
    for (size_t i = 0; i < runs.all.count && i < MAX_BURSTS; i++)
        bursts->failed |= !find_suspect(series, &runs.all.items[i]) ||
                          !VECTOR_PUSH(&bursts->all, runs.all.items[i]);
    bursts->failed |= runs.failed;
    VECTOR_FREE(&runs.all);
}

/* False if it is too short or too long, or if gaps between its files would make all else a burst.
 */
static bool lay_out(struct series *series)
{
    const struct profile *profile = series->view->profile;
    int64_t step = profile->timeline.step, end = timeline_end(profile);
    series->step = (SHORTEST_COLUMN + step - 1) / step * step;
    series->start = timeline_floor(&profile->timeline, profile->start_time);
    series->count = (size_t)((end - series->start + series->step - 1) / series->step);
    return series->count >= FEWEST_COLUMNS && series->count <= MAX_COLUMNS &&
           end - profile->start_time - profile->duration <= profile->duration / 10 + step;
}

void bursts_find(struct bursts *bursts, const struct view *view, size_t type)
{
    const struct profile *profile = view->profile;
    struct series series = {view, threshold_of(type_name(profile, type)), .type = type};
    if (!series.threshold || !profile_has_timeline(profile) || view->has_negatives ||
        !lay_out(&series))
        return;
    struct ranking processes = {0};
    SAMPLES_FOR_EACH (id, profile, type)
        ranking_add(&processes, process_key(view, profile_sample(profile, id)),
                    profile_values(profile, id)[type]);
    ranking_sort(&processes);
    size_t samples = intern_count(&profile->samples) + 1;
    series.columns = calloc(series.count, sizeof(*series.columns));
    series.sorted = calloc(series.count, sizeof(*series.sorted));
    series.weights = calloc(samples, sizeof(*series.weights));
    series.is_counted = calloc(samples, sizeof(*series.is_counted));
    bool has_memory = series.columns && series.sorted && series.weights && series.is_counted;
    for (size_t i = 0; has_memory && i < processes.rows.count && i < MAX_PROCESSES; i++) {
        series.process = processes.rows.items[i].key;
        if ((double)processes.rows.items[i].value >= series.threshold->excess)
            add_process(&series, bursts);
    }
    bursts->failed |= !has_memory || processes.failed;
    free(series.columns);
    free(series.sorted);
    free(series.weights);
    free(series.is_counted);
    ranking_free(&processes);
}
