/* Samples what each .NET process has pending, within a share of the time. */
#pragma once

#include "capture/target_setup.h"

/* A zeroed one samples nothing. */
struct await_sampler {
    struct target_setup *setup;
    double share; /* of a core, for each process */
    VECTOR(struct sampled_process) processes;
    int64_t listed_at, paid_off_at;
    int64_t spent; /* while recording */
    uint64_t readings;
};

/* Before the recording: reads the heaps that are there, for two seconds at most. */
void await_sampler_start(struct await_sampler *sampler, struct target_setup *setup, double share);
void await_sampler_free(struct await_sampler *sampler);

/* When it next has work, if that is before the deadline. */
int64_t await_sampler_due(const struct await_sampler *sampler, int64_t deadline);
/* Reads one process at most. */
void await_sampler_run(struct await_sampler *sampler);
/* Notes what is missing since the last call. */
void await_sampler_note(struct await_sampler *sampler);
/* Samples the time that is left of a capture, and notes the cost of it all. */
void await_sampler_finish(struct await_sampler *sampler);
