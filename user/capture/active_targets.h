/*
 * The few targets that need work between samples: those whose probes are opening, off or
 * have a session, and those with a JIT log. The rest, however many, cost a pass nothing.
 */
#pragma once

#include "capture/targets.h"

#include <poll.h>

struct active_targets {
    struct targets *targets;
    const struct probe_manager *probes;
    VECTOR(int) pids;
    struct id_map members;
    VECTOR(struct pollfd) sessions; /* as of the last active_targets_run */
    bool has_pending;               /* probes */
    bool awaits_start_up;           /* and of a runtime that was found a moment ago */
};

void active_targets_init(struct active_targets *active, struct targets *targets,
                         const struct probe_manager *probes);
void active_targets_free(struct active_targets *active);
/* It is looked at in the next run, and kept for as long as it needs. */
void active_targets_add(struct active_targets *active, int pid);
void active_targets_add_all(struct active_targets *active);
/* Reads what their JIT logs have gained. */
void active_targets_follow_logs(struct active_targets *active);
void active_targets_run(struct active_targets *active);
