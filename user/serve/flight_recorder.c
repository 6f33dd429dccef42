#include "serve/flight_recorder.h"

#include "base/text.h"
#include "process/memory_use.h"
#include "profile/excerpt.h"

#define SIGNAL_INTERVAL SECOND
#define SHORTEST_CPU_SPAN (4 * SECOND) /* fewer samples would set it off by chance */

enum {
    FEWEST_PERIODS = 4, /* of a CPU limit, likewise */
};

void flight_recorder_free(struct flight_recorder *recorder)
{
    id_map_free(&recorder->cpu_by_pid);
}

int64_t flight_recorder_due(const struct flight_recorder *recorder)
{
    return recorder->is_signal_pending ? recorder->signalled_at + SIGNAL_INTERVAL : INT64_MAX;
}

static void add_culprit(struct buffer *details, const struct profile *slice,
                        struct profile_sample sample)
{
    buffer_printf(details, "%s (pid %lld) ", profile_label_text(slice, sample, "process"),
                  (long long)profile_find_label(slice, sample, "pid").number);
}

static enum dump_reason check_gcs(const struct dump_options *options, const struct profile *slice,
                                  struct buffer *details)
{
    int induced = profile_find_type(slice, "induced_gcs");
    for (uint32_t id = 1; id <= intern_count(&slice->samples); id++) {
        struct profile_sample sample = profile_sample(slice, id);
        int64_t pause =
            options->longest_pause ? profile_find_label(slice, sample, "pause").number : 0;
        if (pause > options->longest_pause) {
            add_culprit(details, slice, sample);
            buffer_add_text(details, "paused for ");
            text_add_duration(details, pause);
            return DUMP_ON_GC_PAUSE;
        }
        if (options->on_induced_gc && value_at(slice, id, induced)) {
            add_culprit(details, slice, sample);
            buffer_add_text(details, "induced a GC");
            return DUMP_ON_INDUCED_GC;
        }
    }
    return DUMP_NONE;
}

/* Without a limit, a process can have all of the machine. */
static double memory_percent(const int64_t *figures)
{
    return figures[VITAL_MEMORY_LIMIT]
               ? 100 * (double)figures[VITAL_CGROUP_MEMORY] / (double)figures[VITAL_MEMORY_LIMIT]
               : 100 * (double)figures[VITAL_RESIDENT] / (double)machine_memory();
}

static enum dump_reason check_vitals(const struct dump_options *options,
                                     const struct profile *slice, struct buffer *details)
{
    VECTOR_FOR_EACH (vitals, &slice->vitals) {
        const int64_t *figures = vitals->figures.of;
        int64_t periods = figures[VITAL_PERIODS], throttled = figures[VITAL_THROTTLED_PERIODS];
        if (options->on_starvation && figures[VITAL_POOL_STARVED_TIME]) {
            add_culprit(details, slice, vitals_subject(vitals));
            buffer_add_text(details, "had a starved thread pool");
            return DUMP_ON_STARVATION;
        }
        if (options->on_throttling && periods >= FEWEST_PERIODS &&
            100 * throttled > (int64_t)options->throttled_percent * periods) {
            add_culprit(details, slice, vitals_subject(vitals));
            buffer_printf(details, "was throttled in %lld of %lld periods", (long long)throttled,
                          (long long)periods);
            return DUMP_ON_THROTTLING;
        }
        if (options->memory_percent && memory_percent(figures) > (double)options->memory_percent) {
            add_culprit(details, slice, vitals_subject(vitals));
            buffer_printf(details, "was at %.0f%% of %s", memory_percent(figures),
                          figures[VITAL_MEMORY_LIMIT] ? "its memory limit"
                                                      : "the machine's memory");
            return DUMP_ON_MEMORY;
        }
    }
    return DUMP_NONE;
}

/* Adds up each process's time, and returns the sample of the busiest; or 0. */
static uint32_t add_cpu(struct flight_recorder *recorder, const struct profile *slice,
                        uint64_t *most)
{
    int column = profile_find_type(slice, "cpu");
    uint32_t busiest = 0;
    recorder->cpu_span += slice->duration;
    for (uint32_t id = 1; id <= intern_count(&slice->samples); id++) {
        uint64_t pid = (uint64_t)profile_find_label(slice, profile_sample(slice, id), "pid").number;
        uint64_t sum =
            id_map_get(&recorder->cpu_by_pid, pid) + (uint64_t)value_at(slice, id, column);
        if (sum && id_map_put(&recorder->cpu_by_pid, pid, sum) && sum > *most) {
            *most = sum;
            busiest = id;
        }
    }
    return busiest;
}

static bool check_cpu(struct flight_recorder *recorder, const struct profile *slice,
                      struct buffer *details)
{
    uint64_t most = 0;
    uint32_t busiest = recorder->options->cpu_percent ? add_cpu(recorder, slice, &most) : 0;
    if (recorder->cpu_span < SHORTEST_CPU_SPAN)
        return false;
    uint64_t percent = 100 * most / (uint64_t)recorder->cpu_span;
    id_map_free(&recorder->cpu_by_pid);
    recorder->cpu_span = 0;
    if (percent <= recorder->options->cpu_percent)
        return false;
    buffer_truncate(details, 0);
    add_culprit(details, slice, profile_sample(slice, busiest));
    buffer_printf(details, "used %llu%% of a CPU", (unsigned long long)percent);
    return true;
}

enum dump_reason flight_recorder_check(struct flight_recorder *recorder,
                                       const struct profile *slice, int64_t now,
                                       struct buffer *details)
{
    enum dump_reason reason = check_gcs(recorder->options, slice, details);
    if (reason == DUMP_NONE)
        reason = check_vitals(recorder->options, slice, details);
    if (check_cpu(recorder, slice, details))
        reason = DUMP_ON_CPU;
    /* Whoever sends the signal wants a file, whatever the conditions have written. */
    if (now >= flight_recorder_due(recorder)) {
        recorder->is_signal_pending = false;
        recorder->signalled_at = now;
        buffer_truncate(details, 0);
        buffer_add_text(details, "SIGUSR1 came");
        reason = DUMP_ON_SIGNAL;
    } else if (reason == DUMP_NONE) {
        return reason;
    } else if (recorder->triggered_at &&
               now - recorder->triggered_at < recorder->options->interval) {
        recorder->suppressed++;
        return DUMP_NONE;
    } else {
        recorder->triggered_at = now;
    }
    recorder->dumps[reason]++;
    return reason;
}
