#include "process/cpu_limit.h"

#include "process/procfs.h"
#include "system/file.h"
#include "system/guarded_file.h"
#include "system/mounts.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    MICROSECOND = 1000,
    MAX_FILE_SIZE = 4096,
    MAX_DEPTH = 32,
};

static bool lists_cpu(struct span controllers)
{
    for (struct cursor names = cursor_over(controllers); cursor_left(&names);)
        if (span_is(cursor_until(&names, ','), "cpu"))
            return true;
    return false;
}

struct cpu_cgroup cpu_cgroup_find(struct span cgroups)
{
    struct cpu_cgroup found = {0};
    for (struct cursor lines = cursor_over(cgroups); cursor_left(&lines) && !found.is_v1;) {
        struct cursor line = cursor_over(cursor_until(&lines, '\n'));
        bool is_v2 = span_is(cursor_until(&line, ':'), "0");
        if (lists_cpu(cursor_until(&line, ':')) || is_v2)
            found = (struct cpu_cgroup){cursor_rest(&line), !is_v2};
    }
    return found;
}

/* Both files spell paths from the root of their reader's cgroup namespace. */
bool cpu_cgroup_locate(struct cpu_cgroup cgroup, struct span mounts, struct span *point,
                       struct span *rest)
{
    for (struct cursor lines = cursor_over(mounts); cursor_left(&lines) && cgroup.path.size;) {
        struct mount mount = mount_read(cursor_line(&lines));
        struct span root = span_without_suffix(mount.root, "/");
        *point = mount.point;
        *rest = span_without_suffix(span_after(cgroup.path, root.size), "/");
        if ((cgroup.is_v1 ? span_is(mount.type, "cgroup") && lists_cpu(mount.options)
                          : span_is(mount.type, "cgroup2")) &&
            span_equals(span_head(cgroup.path, root.size), root) &&
            (!rest->size || (span_starts_with(*rest, "/") && !span_starts_with(*rest, "/.."))))
            return true;
    }
    return false;
}

static int64_t read_count(struct cursor *text, int64_t unit)
{
    uint64_t count = cursor_decimal(text);
    return !text->failed && count <= (uint64_t)(INT64_MAX / unit) ? (int64_t)count * unit : 0;
}

void cpu_limit_read_stat(struct cpu_limit *limit, struct span stat)
{
    for (struct cursor lines = cursor_over(stat); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        struct span key = cursor_word(&line);
        if (span_is(key, "nr_periods"))
            limit->periods = read_count(&line, 1);
        else if (span_is(key, "nr_throttled"))
            limit->throttled_periods = read_count(&line, 1);
        else if (span_is(key, "throttled_time"))
            limit->throttled_time = read_count(&line, 1);
        else if (span_is(key, "throttled_usec"))
            limit->throttled_time = read_count(&line, MICROSECOND);
    }
}

/* A process may have mounted anything over a part of its cgroups. */
static int open_within(int directory, const char *path, int flags)
{
    struct open_how how = {.flags = (uint64_t)flags | O_CLOEXEC,
                           .resolve = RESOLVE_NO_XDEV | RESOLVE_BENEATH};
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
}

static bool add_file(int directory, const char *name, struct buffer *out)
{
    SCOPED_FD fd = open_within(directory, name, O_RDONLY);
    return fd >= 0 && !file_read_at(fd, 0, MAX_FILE_SIZE, out);
}

/* Without a limit, the quota is "max" or -1. */
static bool read_quota(int directory, struct cpu_limit *limit)
{
    SCOPED_BUFFER(text);
    if (!add_file(directory, "cpu.max", &text) && add_file(directory, "cpu.cfs_quota_us", &text) &&
        !span_starts_with(buffer_span(&text), "-"))
        add_file(directory, "cpu.cfs_period_us", &text);
    struct cursor numbers = cursor_over(buffer_span(&text));
    limit->quota = read_count(&numbers, MICROSECOND);
    cursor_accept(&numbers, "\n");
    limit->period = read_count(&numbers, MICROSECOND);
    return limit->quota && limit->period;
}

static int open_mount(const struct process *process, int root, struct span point)
{
    SCOPED_BUFFER(path);
    struct located_file file = {.fd = -1};
    struct statfs system;
    buffer_add(&path, point);
    if (root == AT_FDCWD)
        file.fd = open(buffer_text(&path), O_PATH | O_CLOEXEC);
    else if (guarded_locate(guard_briefly(process->pid), root, buffer_text(&path), 0, &file))
        return -1;
    if (file.is_remote || fstatfs(file.fd, &system) != 0 ||
        (system.f_type != CGROUP_SUPER_MAGIC && system.f_type != CGROUP2_SUPER_MAGIC))
        close_fd(&file.fd);
    return file.fd;
}

/* False if the cgroup is not among these mounts. */
static bool open_mounted(struct cpu_limits *limits, struct process *process,
                         struct cpu_cgroup cgroup, int directory, int root)
{
    SCOPED_BUFFER(mounts);
    struct span point, rest;
    if (!procfs_read(directory, "mountinfo", &mounts) ||
        !cpu_cgroup_locate(cgroup, buffer_span(&mounts), &point, &rest))
        return false;
    SCOPED_FD mount = open_mount(process, root, point);
    for (int depth = 0; depth < MAX_DEPTH && limits->count < MAX_CPU_LIMITS; depth++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, ".%.*s", SPAN_ARGS(rest));
        int fd = open_within(mount, buffer_text(&path), O_PATH);
        if (fd < 0 && !depth)
            return false;
        if (fd >= 0 && read_quota(fd, &(struct cpu_limit){0}))
            limits->directories[limits->count++] = fd;
        else
            close_fd(&fd);
        if (!rest.size)
            break;
        rest = span_head(rest, span_find_last(rest, '/'));
    }
    return true;
}

void cpu_limits_open(struct cpu_limits *limits, struct process *process)
{
    SCOPED_BUFFER(cgroups);
    *limits = (struct cpu_limits){0};
    procfs_read(process->directory, "cgroup", &cgroups);
    struct cpu_cgroup cgroup = cpu_cgroup_find(buffer_span(&cgroups));
    SCOPED_FD own = cgroup.path.size ? procfs_open_task(getpid()) : -1;
    if (own >= 0 && !open_mounted(limits, process, cgroup, own, AT_FDCWD) && process->root >= 0)
        open_mounted(limits, process, cgroup, process->directory, process->root);
}

void cpu_limits_close(struct cpu_limits *limits)
{
    while (limits->count)
        close(limits->directories[--limits->count]);
}

bool cpu_limits_read(const struct cpu_limits *limits, size_t index, struct cpu_limit *limit)
{
    SCOPED_BUFFER(stat);
    struct stat status;
    int directory = limits->directories[index];
    if (fstat(directory, &status) != 0 || !add_file(directory, "cpu.stat", &stat))
        return false;
    *limit = (struct cpu_limit){.id = status.st_ino};
    cpu_limit_read_stat(limit, buffer_span(&stat));
    return read_quota(directory, limit);
}
