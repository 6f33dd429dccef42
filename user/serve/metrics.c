#include "serve/metrics.h"

#include "base/cursor.h"
#include "base/version.h"
#include "process/procfs.h"
#include "profile/excerpt.h"
#include "report/frame_kind.h"
#include "serve/exposition.h"

#include <fcntl.h>
#include <unistd.h>

/* `counts` has room for each location's id. */
static void count_frames(struct metrics *metrics, const struct profile *slice, int64_t *counts)
{
    int column = profile_find_type(slice, "samples");
    for (uint32_t id = 1; id <= intern_count(&slice->samples); id++) {
        struct profile_sample sample = profile_sample(slice, id);
        int64_t count = value_at(slice, id, column);
        metrics->samples += count;
        for (size_t i = 0; i < sample.location_count; i++)
            counts[sample.locations[i]] += count;
    }
    for (uint32_t id = 1; id <= intern_count(&slice->locations); id++) {
        struct frame_facts facts = frame_facts_of(slice, id);
        bool is_managed = kind_is_managed(facts.kind);
        *(facts.is_truncation ? &metrics->truncated : &metrics->frames[is_managed]) += counts[id];
        metrics->named_frames[is_managed] += facts.is_named ? counts[id] : 0;
    }
}

void metrics_add(struct metrics *metrics, const struct slice *slice)
{
    int64_t *counts = calloc(intern_count(&slice->profile.locations) + 1, sizeof(*counts));
    if (counts)
        count_frames(metrics, &slice->profile, counts);
    free(counts);
    metrics->losses = slice->losses;
    metrics->probe_cost = slice->probe_cost;
    metrics->await_cost = slice->await_cost;
    process_metrics_add(&metrics->processes, &slice->profile, slice->time);
}

static void write_single(struct buffer *out, const char *name, const char *help, double value)
{
    exposition_add_family(out, name,
                          span_ends_with(span_from(name), "_total") ? "counter" : "gauge", help);
    exposition_add_value(out, name, "", value);
}

static void write_labelled(struct buffer *out, const char *name, const char *key, const char *text,
                           double value)
{
    buffer_printf(out, "%s{%s=\"%s\"} %.15g\n", name, key, text, value);
}

static bool count_entry(int parent, const char *entry, void *count)
{
    (void)parent, (void)entry;
    ++*(double *)count;
    return false;
}

static void write_own_cost(const struct metrics *metrics, struct buffer *out)
{
    SCOPED_BUFFER(memory);
    procfs_read(AT_FDCWD, "/proc/self/statm", &memory);
    struct cursor pages = cursor_over(buffer_span(&memory));
    cursor_word(&pages);
    double descriptors = 0;
    procfs_find_entry(AT_FDCWD, "/proc/self/fd", count_entry, &descriptors);
    exposition_add_family(out, "dotprof_build_info", "gauge", "The version of dotprof.");
    write_labelled(out, "dotprof_build_info", "version", DOTPROF_VERSION, 1);
    write_single(out, "process_start_time_seconds", "When dotprof started.",
                 (double)metrics->started_at / SECOND);
    write_single(out, "process_cpu_seconds_total", "CPU time of dotprof, without its BPF programs.",
                 (double)clock_read(CLOCK_PROCESS_CPUTIME_ID) / SECOND);
    write_single(out, "dotprof_probe_seconds_total",
                 "CPU time that probes have cost the processes.",
                 (double)metrics->probe_cost / SECOND);
    write_single(out, "dotprof_awaits_cpu_seconds_total", "CPU time of dotprof for reading awaits.",
                 (double)metrics->await_cost / SECOND);
    write_single(out, "process_resident_memory_bytes", "Memory of dotprof, without its BPF maps.",
                 (double)cursor_decimal(&pages) * (double)sysconf(_SC_PAGESIZE));
    write_single(out, "process_open_fds", "Open descriptors of dotprof.", descriptors);
}

static void write_frames(struct buffer *out, const char *name, const char *help,
                         const int64_t counts[2])
{
    exposition_add_family(out, name, "counter", help);
    write_labelled(out, name, "kind", "managed", (double)counts[true]);
    write_labelled(out, name, "kind", "native", (double)counts[false]);
}

static void write_quality(const struct metrics *metrics, struct buffer *out)
{
    write_single(out, "dotprof_cpu_samples_total", "CPU samples.", (double)metrics->samples);
    write_single(out, "dotprof_truncated_samples_total", "CPU samples whose stack is not whole.",
                 (double)metrics->truncated);
    write_frames(out, "dotprof_frames_total", "Frames in the CPU samples.", metrics->frames);
    write_frames(out, "dotprof_named_frames_total", "Frames in the CPU samples that have a name.",
                 metrics->named_frames);
    exposition_add_family(out, "dotprof_losses_total", "counter",
                          "Samples and other data that were lost. The log says how to avoid it.");
    for (int kind = 0; kind < LOSS_COUNT; kind++)
        write_labelled(out, "dotprof_losses_total", "kind", loss_name(kind),
                       (double)metrics->losses.counts[kind]);
    write_labelled(out, "dotprof_losses_total", "kind", "process_metrics",
                   (double)metrics->processes.left_out);
    write_labelled(out, "dotprof_losses_total", "kind", "endpoint_metrics",
                   (double)metrics->processes.folded);
}

static void write_queues(const struct metrics_sources *sources, struct buffer *out)
{
    static const char *const outcomes[OUTCOME_COUNT] = {"delivered", "failed", "refused",
                                                        "dropped"};
    static const char *const names[] = {"push", "files", "dumps"};
    struct delivery_queue *queues[] = {sources->push, sources->files, sources->dumps};
    exposition_add_family(out, "dotprof_deliveries_total", "counter",
                          "Pushes and files. A failed one is tried again.");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        for (size_t outcome = 0; queues[i] && outcome < OUTCOME_COUNT; outcome++)
            buffer_printf(out, "dotprof_deliveries_total{destination=\"%s\",outcome=\"%s\"} %llu\n",
                          names[i], outcomes[outcome],
                          (unsigned long long)delivery_queue_counts(queues[i]).outcomes[outcome]);
    exposition_add_family(out, "dotprof_queue_bytes", "gauge", "What waits to be delivered.");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (queues[i])
            write_labelled(out, "dotprof_queue_bytes", "destination", names[i],
                           (double)delivery_queue_counts(queues[i]).queued_bytes);
}

static void write_dumps(const struct flight_recorder *recorder, struct buffer *out)
{
    exposition_add_family(out, "dotprof_dumps_total", "counter", "Files of the flight recorder.");
    for (enum dump_reason reason = DUMP_ON_SIGNAL; reason < DUMP_REASON_COUNT; reason++)
        write_labelled(out, "dotprof_dumps_total", "trigger", dump_reason_name(reason),
                       (double)recorder->dumps[reason]);
    write_single(out, "dotprof_dumps_suppressed_total",
                 "Files that were not written because the last one was too recent.",
                 (double)recorder->suppressed);
}

void metrics_write(const struct metrics *metrics, const struct metrics_sources *sources,
                   struct buffer *out)
{
    write_own_cost(metrics, out);
    write_single(out, "dotprof_history_bytes", "Memory that holds the last minutes.",
                 (double)sources->history_size);
    write_single(out, "dotprof_notes_total", "Notes on what is missing or estimated.",
                 (double)sources->notes);
    write_single(out, "dotprof_http_evictions_total",
                 "HTTP connections that were closed to make room.", (double)sources->evictions);
    write_quality(metrics, out);
    write_queues(sources, out);
    write_dumps(sources->flight_recorder, out);
    process_metrics_write(&metrics->processes, out);
}
