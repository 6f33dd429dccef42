/* The CPU limits of a process's cgroup and of those above it, in v1 or v2. */
#pragma once

#include "process/limited_cgroups.h"

/* Times are in nanoseconds, and counts are since the cgroup was made. */
struct cpu_limit {
    uint64_t id;
    int64_t quota, period;
    int64_t periods, throttled_periods, throttled_time;
};

void cpu_limits_open(struct limited_cgroups *limits, struct process *process);
/* False if that cgroup has no limit any more, or is gone. */
bool cpu_limits_read(const struct limited_cgroups *limits, size_t index, struct cpu_limit *limit);
/* From the text of cpu.stat. */
void cpu_limit_read_stat(struct cpu_limit *limit, struct span stat);
