/* A control group, v1 or v2, as a scope. */
#pragma once

#include "base/buffer.h"

struct cgroup {
    uint64_t id;
    uint64_t hierarchy; /* 0 for v2 */
    struct buffer path; /* as /proc/PID/cgroup spells it; empty for the root */
};

/* Takes a directory of a cgroup file system, or a v2 path as /proc/PID/cgroup spells it. */
bool cgroup_open(const char *path, struct cgroup *cgroup);
/* Whether the process is in it or below it. */
bool cgroup_contains(const struct cgroup *cgroup, int pid);
