#include "serve/process_metrics.h"

#include "base/clock.h"
#include "base/message.h"
#include "profile/excerpt.h"
#include "report/frame_kind.h"
#include "serve/endpoint_metrics.h"
#include "serve/exposition.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

#define KEPT_AFTER_EXIT (120 * SECOND) /* so that a scrape sees its last values */
#define PAUSE_METRIC "dotprof_gc_pause_seconds"

enum {
    MAX_TRACKED = 1000,
};

static const double pause_bounds[] = {0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
                                      0.1,    0.25,  0.5,    1,     2.5,  10};

static const struct {
    enum vital_id id;
    const char *name, *type, *help;
} vital_metrics[] = {
    {VITAL_CPU_QUOTA, "dotprof_cpu_limit_cores", "gauge", "The CPU limit of its cgroup."},
    {VITAL_PERIODS, "dotprof_cpu_periods_total", "counter",
     "Periods of that limit in which the cgroup ran."},
    {VITAL_THROTTLED_PERIODS, "dotprof_cpu_throttled_periods_total", "counter",
     "Periods in which the cgroup was throttled."},
    {VITAL_THROTTLED_TIME, "dotprof_cpu_throttled_seconds_total", "counter",
     "Time for which the cgroup was throttled, summed over the CPUs."},
    {VITAL_POOL_THREADS, "dotprof_thread_pool_threads", "gauge", "Threads of the pool."},
    {VITAL_POOL_QUEUED, "dotprof_thread_pool_queued_items", "gauge",
     "Work items that wait for a thread of the pool."},
    {VITAL_POOL_STARVED_TIME, "dotprof_thread_pool_starved_seconds_total", "counter",
     "Time for which work waited behind blocked threads of the pool."},
    {VITAL_RESIDENT, "dotprof_resident_bytes", "gauge", "Resident memory."},
    {VITAL_MEMORY_LIMIT, "dotprof_memory_limit_bytes", "gauge", "The memory limit of its cgroup."},
    {VITAL_CGROUP_MEMORY, "dotprof_cgroup_memory_bytes", "gauge",
     "What that cgroup uses, without inactive cached files."},
};

/* Each has a series for each value of a label. */
static const struct divided_metric {
    const char *name, *label, *help;
    enum vital_id (*id_of)(unsigned index);
    const struct memory_words *words;
    unsigned count;
} divided_metrics[] = {
    {"dotprof_resident_part_bytes", "part", "Resident memory, by what it is used for.",
     vital_of_part, memory_parts, MEMORY_PART_COUNT},
    {"dotprof_gc_heap_bytes", "generation", "Objects and the gaps between them.",
     vital_of_generation, generation_words, GENERATION_COUNT},
};

struct tracked {
    int pid;
    int64_t alive_at;
    int64_t totals[VALUE_COUNT];
    int64_t pauses_within[COUNT_OF(pause_bounds)];
    struct endpoint_metrics endpoints;
    struct vitals vitals;
    char labels[];
};

#define TRACKED_FOR_EACH(each, metrics)                                                            \
    for (size_t position = 0, more = 1; more; more = 0)                                            \
        for (struct tracked * (each);                                                              \
             ((each) = id_map_next_pointer(&(metrics)->by_labels, &position));)

static void tracked_free(struct process_metrics *metrics, struct tracked *tracked)
{
    metrics->endpoint_room += endpoint_metrics_size(&tracked->endpoints);
    endpoint_metrics_free(&tracked->endpoints);
    free(tracked);
}

void process_metrics_free(struct process_metrics *metrics)
{
    TRACKED_FOR_EACH (each, metrics)
        tracked_free(metrics, each);
    id_map_free(&metrics->by_labels);
}

static void write_labels(const struct process_metrics *metrics, const struct profile *slice,
                         struct profile_sample sample, struct buffer *out)
{
    static const char *const own[] = {"process", "container_id", "container",
                                      "pod",     "namespace",    "pod_uid"};
    buffer_printf(out, "pid=\"%lld\"", (long long)profile_find_label(slice, sample, "pid").number);
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (!labels_get(metrics->given, own[i])[0])
            exposition_add_label(out, own[i], profile_label_text(slice, sample, own[i]));
    VECTOR_FOR_EACH (pair, &metrics->given->pairs)
        exposition_add_label(out, pair->key, profile_label_text(slice, sample, pair->key));
}

static struct tracked *find_or_add(struct process_metrics *metrics, const struct profile *slice,
                                   struct profile_sample sample, bool may_add)
{
    SCOPED_BUFFER(labels);
    write_labels(metrics, slice, sample, &labels);
    uint64_t key = hash_bytes(buffer_span(&labels));
    struct tracked *tracked = id_map_get_pointer(&metrics->by_labels, key);
    if (tracked || !may_add)
        return tracked;
    if (!labels.failed && metrics->by_labels.count < MAX_TRACKED)
        tracked = calloc(1, sizeof(*tracked) + labels.size + 1);
    if (!tracked || !id_map_put_pointer(&metrics->by_labels, key, tracked)) {
        free(tracked);
        metrics->left_out++;
        return NULL;
    }
    tracked->pid = (int)profile_find_label(slice, sample, "pid").number;
    memcpy(tracked->labels, labels.data, labels.size);
    return tracked;
}

static bool shows_dotnet(const struct profile *slice, uint32_t id, const int *columns)
{
    for (size_t i = 0; i < VALUE_COUNT; i++)
        if (events_include(PROBED_EVENTS, sample_types[i].event) && value_at(slice, id, columns[i]))
            return true;
    struct profile_sample sample = profile_sample(slice, id);
    for (size_t i = 0; i < sample.location_count; i++)
        if (frame_is_managed(slice, sample.locations[i]))
            return true;
    return false;
}

static void add_sample(struct tracked *tracked, const struct profile *slice, uint32_t id,
                       const int *columns)
{
    for (size_t i = 0; i < VALUE_COUNT; i++)
        tracked->totals[i] += value_at(slice, id, columns[i]);
    int64_t pauses = value_at(slice, id, columns[VALUE_GC_PAUSES]);
    double length = (double)profile_find_label(slice, profile_sample(slice, id), "pause").number;
    for (size_t i = 0; pauses && i < COUNT_OF(pause_bounds); i++)
        tracked->pauses_within[i] += length / SECOND <= pause_bounds[i] ? pauses : 0;
}

/* A label of that name which the user has given is the process's, and no request's. */
static void add_endpoint(struct process_metrics *metrics, struct tracked *tracked,
                         const struct profile *slice, uint32_t id, const int *columns)
{
    const char *endpoint = profile_label_text(slice, profile_sample(slice, id), "endpoint");
    if (!endpoint[0] || labels_get(metrics->given, "endpoint")[0])
        return;
    struct endpoint_totals values;
    for (size_t i = 0; i < VALUE_COUNT; i++)
        values.of[i] = value_at(slice, id, columns[i]);
    if (!endpoint_metrics_add(&tracked->endpoints, endpoint, &values, &metrics->endpoint_room) &&
        !metrics->folded++)
        say("/metrics has room for %d endpoints of a process and %d in all; the rest count as "
            "\"other\", and the profiles still have them all",
            MAX_METERED_ENDPOINTS, MAX_ALL_ENDPOINTS);
}

static void forget_the_gone(struct process_metrics *metrics, int64_t now)
{
    VECTOR(struct tracked *) gone = {0};
    TRACKED_FOR_EACH (each, metrics) {
        if (kill(each->pid, 0) == 0 || errno != ESRCH)
            each->alive_at = now;
        else if (now - each->alive_at > KEPT_AFTER_EXIT)
            (void)VECTOR_PUSH(&gone, each);
    }
    VECTOR_FOR_EACH (each, &gone) {
        id_map_remove(&metrics->by_labels, hash_bytes(span_from((*each)->labels)));
        tracked_free(metrics, *each);
    }
    VECTOR_FREE(&gone);
}

void process_metrics_add(struct process_metrics *metrics, const struct profile *slice, int64_t now)
{
    int columns[VALUE_COUNT];
    for (size_t i = 0; i < VALUE_COUNT; i++) {
        columns[i] = profile_find_type(slice, sample_types[i].name);
        metrics->present |= (uint64_t)(columns[i] >= 0) << i;
    }
    /* The samples that show a process to be .NET go first, so that its other ones find it. */
    for (int wanted = true; wanted >= false; wanted--) {
        for (uint32_t id = 1; id <= intern_count(&slice->samples); id++) {
            struct tracked *tracked =
                shows_dotnet(slice, id, columns) == wanted
                    ? find_or_add(metrics, slice, profile_sample(slice, id), wanted)
                    : NULL;
            if (!tracked)
                continue;
            tracked->alive_at = now;
            add_sample(tracked, slice, id, columns);
            add_endpoint(metrics, tracked, slice, id, columns);
        }
    }
    VECTOR_FOR_EACH (vitals, &slice->vitals) {
        struct tracked *tracked = find_or_add(metrics, slice, vitals_subject(vitals),
                                              vitals_have(&vitals->figures, VITAL_RESIDENT));
        if (!tracked)
            continue;
        tracked->alive_at = now;
        vitals_merge(&tracked->vitals, &vitals->figures);
    }
    forget_the_gone(metrics, now);
}

/* Prometheus has times in seconds. */
static void write_total(struct buffer *out, const char *metric, const struct tracked *tracked,
                        enum value_id id)
{
    exposition_add_total(out, metric, tracked->labels, id, tracked->totals[id]);
}

static void write_histogram(struct buffer *out, const struct tracked *tracked)
{
    for (size_t i = 0; i < COUNT_OF(pause_bounds); i++)
        buffer_printf(out, PAUSE_METRIC "_bucket{%s,le=\"%g\"} %lld\n", tracked->labels,
                      pause_bounds[i], (long long)tracked->pauses_within[i]);
    buffer_printf(out, PAUSE_METRIC "_bucket{%s,le=\"+Inf\"} %lld\n", tracked->labels,
                  (long long)tracked->totals[VALUE_GC_PAUSES]);
    write_total(out, PAUSE_METRIC "_sum", tracked, VALUE_GC_PAUSE);
    write_total(out, PAUSE_METRIC "_count", tracked, VALUE_GC_PAUSES);
}

static double vital_value(const struct vitals *vitals, enum vital_id id)
{
    double unit = span_ends_with(span_from(vital_names[id]), "_ns") ? SECOND : 1;
    return (double)vitals->of[id] /
           (id == VITAL_CPU_QUOTA ? (double)vitals->of[VITAL_CPU_PERIOD] : unit);
}

static void write_vitals(const struct process_metrics *metrics, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(vital_metrics); i++) {
        enum vital_id id = vital_metrics[i].id;
        exposition_add_family(out, vital_metrics[i].name, vital_metrics[i].type,
                              vital_metrics[i].help);
        TRACKED_FOR_EACH (each, metrics)
            if (vitals_have(&each->vitals, id))
                exposition_add_value(out, vital_metrics[i].name, each->labels,
                                     vital_value(&each->vitals, id));
    }
}

static void write_divided(const struct process_metrics *metrics,
                          const struct divided_metric *metric, struct buffer *out)
{
    exposition_add_family(out, metric->name, "gauge", metric->help);
    TRACKED_FOR_EACH (each, metrics)
        for (unsigned i = 0; i < metric->count; i++)
            if (vitals_have(&each->vitals, metric->id_of(i)))
                buffer_printf(out, "%s{%s,%s=\"%s\"} %lld\n", metric->name, each->labels,
                              metric->label, metric->words[i].name,
                              (long long)each->vitals.of[metric->id_of(i)]);
}

void process_metrics_write(const struct process_metrics *metrics, struct buffer *out)
{
    write_vitals(metrics, out);
    for (size_t i = 0; i < COUNT_OF(divided_metrics); i++)
        write_divided(metrics, &divided_metrics[i], out);
    for (enum value_id id = 0; id < VALUE_COUNT; id++) {
        const struct sample_type *type = &sample_types[id];
        if (!type->metric || !(metrics->present >> id & 1))
            continue;
        exposition_add_family(out, type->metric, "counter", type->help);
        TRACKED_FOR_EACH (each, metrics)
            write_total(out, type->metric, each, id);
        if (metrics->endpoint_room < MAX_ALL_ENDPOINTS || metrics->folded)
            endpoint_metrics_write_family(id, out);
        TRACKED_FOR_EACH (each, metrics)
            endpoint_metrics_write(&each->endpoints, id, each->labels, out);
    }
    if (!(metrics->present >> VALUE_GC_PAUSES & 1))
        return;
    exposition_add_family(out, PAUSE_METRIC, "histogram",
                          "Times for which garbage collection stopped managed code.");
    TRACKED_FOR_EACH (each, metrics)
        write_histogram(out, each);
}
