/*
 * The few targets that need looking after between samples: those whose feeds are opening, off or
 * have a session, and those with a JIT log. The rest, however many, cost a pass nothing.
 */
#pragma once

#include "capture/targets.h"

#include <poll.h>

/* A zeroed one with its targets set is ready. */
struct tending {
    struct targets *targets;
    VECTOR(int) pids;
    struct id_map members;
    VECTOR(struct pollfd) sessions; /* as of the last tending_run */
    bool has_pending;               /* feeds */
    bool awaits_start_up;           /* and of a runtime that was found a moment ago */
};

void tending_free(struct tending *tending);
/* It is looked at in the next run, and kept for as long as it needs. */
void tending_add(struct tending *tending, int pid);
void tending_add_all(struct tending *tending);
/* Reads what their JIT logs have gained. */
void tending_follow_logs(struct tending *tending);
void tending_run(struct tending *tending);
/* Asks each session to end, and returns whether any has not yet. */
bool tending_stop_sessions(struct tending *tending);
