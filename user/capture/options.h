/* What to capture. */
#pragma once

#include "base/clock.h"
#include "capture/scope.h"
#include "kernel/programs.h"
#include "model/observation.h"
#include "process/procfs.h"
#include "symbols/context.h"

struct capture_options {
    struct scope scope;
    unsigned events;
    unsigned frequency;
    bool is_passive;      /* no process is contacted */
    bool prefers_sampled; /* AllocationSampled to AllocationTick */
    bool surveys_threads; /* with cpu and offcpu, for capture_survey_threads */
    bool has_physical_stacks, reads_trace_ids;
    double overhead_limit; /* a share of each process's CPU time; 1 for none */
    int64_t poll_interval; /* nanoseconds between two looks at the buffers */
    int64_t resolution;    /* the step of the timeline; or 0 to choose one */
    struct intern app_prefixes;
    uint32_t stack_entries, sleeper_entries;
    uint32_t ring_size;
    bool is_low_rate; /* it is left on: its ring buffer starts small, and it sleeps for long */
    struct symbol_options symbols;
    /* Gets each OBSERVED_SINGLE at once, with its frames named; or NULL. Ids last until the next
     * slice. */
    struct sink *live_sink;
};

static inline bool captures(const struct capture_options *options, enum event_kind event)
{
    return events_include(options->events, event);
}

static inline int64_t capture_time_step(const struct capture_options *options)
{
    return options->resolution ? options->resolution : 100 * MILLISECOND;
}

/* In BPF. */
static inline bool reads_async(const struct capture_options *options)
{
    return (!options->has_physical_stacks || options->reads_trace_ids) &&
           options->events != 1U << EVENT_AWAITS;
}

static inline struct program_options capture_program_options(const struct capture_options *options)
{
    struct program_options programs = {.settings.sends_large_objects = options->live_sink != NULL,
                                       .events = options->events,
                                       .frequency = options->frequency,
                                       .overhead_limit = options->overhead_limit,
                                       .stack_entries = options->stack_entries,
                                       .sleeper_entries = options->sleeper_entries,
                                       .ring_size = options->ring_size};
    programs.settings.sends_every_sample = options->surveys_threads;
    programs.is_prompt = options->surveys_threads || options->live_sink;
    programs.settings.time_step = (__u64)capture_time_step(options);
    programs.settings.reads_async = reads_async(options);
    programs.settings.reads_trace_ids = options->reads_trace_ids;
    scope_to_settings(&options->scope, &programs.settings);
    programs.sees_whole_host = programs.settings.everything && procfs_is_hosts_pid_namespace();
    return programs;
}
