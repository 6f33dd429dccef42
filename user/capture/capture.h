/* One capture, from loading BPF to a finished profile. */
#pragma once

#include "capture/options.h"
#include "kernel/losses.h"
#include "profile/profile.h"

struct capture;

struct capture_progress {
    size_t processes, stacks;
};

/* Prepares the processes in scope, unless stop_fd becomes readable, then starts recording. Says why
 * and returns NULL on failure. */
struct capture *capture_start(const struct capture_options *options, int stop_fd);
/* Does what work there is, waiting for some until the deadline or until wake_fd is readable. */
void capture_step(struct capture *capture, int64_t deadline, int wake_fd);
struct capture_progress capture_progress(const struct capture *capture);
/* Since the start. */
struct losses capture_losses(const struct capture *capture);
/* The nanoseconds that probes have cost the processes, as --max-overhead counts them. */
int64_t capture_probe_cost(const struct capture *capture);
/* The CPU time that reading awaits has cost dotprof. */
int64_t capture_await_cost(const struct capture *capture);
/*
 * Moves what was recorded since the last slice into an empty profile, and goes on without a gap. It
 * waits for the kernel for some 20 ms, and goes on working for a moment while frames are named.
 */
void capture_take_slice(struct capture *capture, struct profile *into);
/* Stops recording, leaves the processes as they were, and takes the last slice. */
void capture_finish(struct capture *capture, struct profile *into);
/* In place of all steps and that: a profile of what each thread is doing now. */
void capture_survey_threads(struct capture *capture, struct profile *into);
/* Workers that are stuck go on; see workers_are_running. */
void capture_free(struct capture *capture);
