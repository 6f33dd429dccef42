/* A control group, v1 or v2, as a scope. */
#pragma once

#include "process/process.h"

struct cgroup {
    struct buffer directory;
    uint64_t hierarchy; /* 0 for v2 */
    struct buffer path; /* as /proc/PID/cgroup spells it; empty for the root */
};

/* Takes a directory of a cgroup file system, or a v2 path as /proc/PID/cgroup spells it. */
bool cgroup_open(const char *path, struct cgroup *cgroup);
void cgroup_free(struct cgroup *cgroup);
/* Of the cgroup that is at its path now; or 0. */
uint64_t cgroup_present_id(const struct cgroup *cgroup);
/* Whether the process is in it or below it. */
bool cgroup_contains(const struct cgroup *cgroup, struct process *process);
