#include "process/cpu_limit.h"

#include <sys/stat.h>

enum {
    MICROSECOND = 1000,
};

void cpu_limit_read_stat(struct cpu_limit *limit, struct span stat)
{
    for (struct cursor lines = cursor_over(stat); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        struct span key = cursor_word(&line);
        if (span_is(key, "nr_periods"))
            limit->periods = cgroup_read_count(&line, 1);
        else if (span_is(key, "nr_throttled"))
            limit->throttled_periods = cgroup_read_count(&line, 1);
        else if (span_is(key, "throttled_time"))
            limit->throttled_time = cgroup_read_count(&line, 1);
        else if (span_is(key, "throttled_usec"))
            limit->throttled_time = cgroup_read_count(&line, MICROSECOND);
    }
}

/* Without a limit, the quota is "max" or -1. */
static bool read_quota(int directory, struct cpu_limit *limit)
{
    SCOPED_BUFFER(text);
    if (!cgroup_add_file(directory, "cpu.max", &text) &&
        cgroup_add_file(directory, "cpu.cfs_quota_us", &text) &&
        !span_starts_with(buffer_span(&text), "-"))
        cgroup_add_file(directory, "cpu.cfs_period_us", &text);
    struct cursor numbers = cursor_over(buffer_span(&text));
    limit->quota = cgroup_read_count(&numbers, MICROSECOND);
    cursor_accept(&numbers, "\n");
    limit->period = cgroup_read_count(&numbers, MICROSECOND);
    return limit->quota && limit->period;
}

static bool has_quota(int directory)
{
    return read_quota(directory, &(struct cpu_limit){0});
}

void cpu_limits_open(struct limited_cgroups *limits, struct process *process)
{
    limited_cgroups_open(limits, process, "cpu", has_quota);
}

bool cpu_limits_read(const struct limited_cgroups *limits, size_t index, struct cpu_limit *limit)
{
    SCOPED_BUFFER(stat);
    struct stat status;
    int directory = limits->directories[index];
    if (fstat(directory, &status) != 0 || !cgroup_add_file(directory, "cpu.stat", &stat))
        return false;
    *limit = (struct cpu_limit){.id = status.st_ino};
    cpu_limit_read_stat(limit, buffer_span(&stat));
    return read_quota(directory, limit);
}
