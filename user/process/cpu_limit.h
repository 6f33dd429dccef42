/* The CPU limits of a process's cgroup and of those above it, in v1 or v2. */
#pragma once

#include "process/process.h"

enum {
    MAX_CPU_LIMITS = 3,
};

/* Times are in nanoseconds, and counts are since the cgroup was made. */
struct cpu_limit {
    uint64_t id;
    int64_t quota, period;
    int64_t periods, throttled_periods, throttled_time;
};

/* Of the nearest cgroups that have a limit. A zeroed one has none. */
struct cpu_limits {
    size_t count;
    int directories[MAX_CPU_LIMITS];
};

/* Through dotprof's own mount of the cgroups, or else the process's. */
void cpu_limits_open(struct cpu_limits *limits, struct process *process);
void cpu_limits_close(struct cpu_limits *limits);
/* False if that cgroup has no limit any more, or is gone. */
bool cpu_limits_read(const struct cpu_limits *limits, size_t index, struct cpu_limit *limit);

/* These take the text of a file, and are here for the fuzzer. */

struct cpu_cgroup {
    struct span path;
    bool is_v1;
};

/* From /proc/PID/cgroup. */
struct cpu_cgroup cpu_cgroup_find(struct span cgroups);
/* From mountinfo: where it is mounted, and the rest of its path. False if nowhere. */
bool cpu_cgroup_locate(struct cpu_cgroup cgroup, struct span mounts, struct span *point,
                       struct span *rest);
void cpu_limit_read_stat(struct cpu_limit *limit, struct span stat);
