/* How much memory a process and its cgroups have, in bytes. */
#pragma once

#include "process/limited_cgroups.h"

struct memory_use {
    int64_t resident, swapped;
    int64_t anonymous; /* of the resident; the rest is of files and shared memory */
};

/* False once it has exited. */
bool memory_use_read(const struct process *process, struct memory_use *use);

int64_t machine_memory(void);
/* What programs could still take. */
int64_t machine_memory_left(void);

struct memory_limit {
    int64_t most;
    int64_t used; /* without the cached files that the kernel would drop first */
};

void memory_limits_open(struct limited_cgroups *limits, struct process *process);
/* Of the cgroup that is nearest to its limit; zeroed if none has one. */
struct memory_limit memory_limits_read(const struct limited_cgroups *limits);

/* The number after a key, in a text such as /proc/PID/status or memory.stat; or 0. */
int64_t memory_figure_read(struct span text, const char *key, int64_t unit);
