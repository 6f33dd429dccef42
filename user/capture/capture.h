/* One capture, from loading BPF to a finished profile. */
#pragma once

#include "capture/options.h"

struct capture;

struct capture_progress {
    size_t processes, stacks;
};

/* Prepares the processes in scope, then starts recording. Says why and returns NULL on failure. */
struct capture *capture_start(const struct capture_options *options, struct profile *profile);
/* Does what work there is, waiting for some until the deadline or until wake_fd is readable. */
void capture_step(struct capture *capture, int64_t deadline, int wake_fd);
struct capture_progress capture_progress(const struct capture *capture);
/* Stops recording, leaves the processes as they were, and completes the profile. */
void capture_finish(struct capture *capture);
void capture_free(struct capture *capture);
