#include "process/memory_use.h"

#include "process/procfs.h"

#include <fcntl.h>
#include <unistd.h>

#define NO_LIMIT (INT64_C(1) << 62) /* v1 has a number above this in its place */

enum {
    KIBIBYTE = 1024,
};

int64_t memory_figure_read(struct span text, const char *key, int64_t unit)
{
    for (struct cursor lines = cursor_over(text); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        if (span_is(cursor_word(&line), key))
            return cgroup_read_count(&line, unit);
    }
    return 0;
}

bool memory_use_read(const struct process *process, struct memory_use *use)
{
    SCOPED_BUFFER(status);
    procfs_read(process->directory, "status", &status);
    struct span text = buffer_span(&status);
    *use = (struct memory_use){memory_figure_read(text, "VmRSS:", KIBIBYTE),
                               memory_figure_read(text, "VmSwap:", KIBIBYTE),
                               memory_figure_read(text, "RssAnon:", KIBIBYTE)};
    return use->resident;
}

int64_t machine_memory(void)
{
    return sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

int64_t machine_memory_left(void)
{
    SCOPED_BUFFER(text);
    return procfs_read(AT_FDCWD, "/proc/meminfo", &text)
               ? memory_figure_read(buffer_span(&text), "MemAvailable:", KIBIBYTE)
               : machine_memory();
}

static int64_t read_number(int directory, const char *name, const char *name_in_v1)
{
    SCOPED_BUFFER(text);
    if (!cgroup_add_file(directory, name, &text))
        cgroup_add_file(directory, name_in_v1, &text);
    struct cursor number = cursor_over(buffer_span(&text));
    int64_t value = cgroup_read_count(&number, 1);
    return value < NO_LIMIT ? value : 0;
}

static int64_t read_most(int directory)
{
    return read_number(directory, "memory.max", "memory.limit_in_bytes");
}

static bool has_limit(int directory)
{
    return read_most(directory);
}

/* As the kubelet counts it. */
static int64_t read_used(int directory)
{
    SCOPED_BUFFER(stat);
    cgroup_add_file(directory, "memory.stat", &stat);
    int64_t all = read_number(directory, "memory.current", "memory.usage_in_bytes");
    int64_t cached = memory_figure_read(buffer_span(&stat), "total_inactive_file", 1);
    cached = cached ? cached : memory_figure_read(buffer_span(&stat), "inactive_file", 1);
    return all > cached ? all - cached : 0;
}

void memory_limits_open(struct limited_cgroups *limits, struct process *process)
{
    limited_cgroups_open(limits, process, "memory", has_limit);
}

struct memory_limit memory_limits_read(const struct limited_cgroups *limits)
{
    struct memory_limit nearest = {0};
    for (size_t i = 0; i < limits->count; i++) {
        struct memory_limit limit = {read_most(limits->directories[i]),
                                     read_used(limits->directories[i])};
        if (limit.most && (!nearest.most || limit.most - limit.used < nearest.most - nearest.used))
            nearest = limit;
    }
    return nearest;
}
