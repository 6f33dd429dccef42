/*
 * The few targets that need looking after between samples: those whose feeds are opening, off or
 * have a session, and those with a JIT log. The rest, however many, cost a pass nothing.
 */
#pragma once

#include "capture/targets.h"

#include <poll.h>

/* A zeroed one with its targets set is ready. */
struct active_targets {
    struct targets *targets;
    VECTOR(int) pids;
    struct id_map members;
    VECTOR(struct pollfd) sessions; /* as of the last active_targets_run */
    bool has_pending;               /* feeds */
    bool awaits_start_up;           /* and of a runtime that was found a moment ago */
};

void active_targets_free(struct active_targets *active);
/* It is looked at in the next run, and kept for as long as it needs. */
void active_targets_add(struct active_targets *active, int pid);
void active_targets_add_all(struct active_targets *active);
/* Reads what their JIT logs have gained. */
void active_targets_follow_logs(struct active_targets *active);
void active_targets_run(struct active_targets *active);
/* Asks each session to end, and returns whether any has not yet. */
bool active_targets_stop_sessions(struct active_targets *active);
