/* Makes observations of sample records: of each new stack as it comes, and of its repeats later. */
#pragma once

#include "capture/levels/levels.h"
#include "capture/trace_cache.h"

struct recorder {
    struct target_setup *setup;
    struct levels *levels;
    int64_t cpu_period, time_step;
    struct trace_cache traces;
    struct id_map counted; /* by BPF's id of a stack */
    int64_t collected_at;
};

/* `cpu_period` is the time between two CPU samples, and `time_step` that of BPF's counts. */
void recorder_init(struct recorder *recorder, struct target_setup *setup, struct levels *levels,
                   int64_t cpu_period, int64_t time_step);
void recorder_free(struct recorder *recorder);

void recorder_add(struct recorder *recorder, const struct sample_record *record, struct span words);
/* Moves the counts of earlier epochs out of BPF. Their records must have been added. */
void recorder_collect(struct recorder *recorder, int64_t now);
