#include "process/limited_cgroups.h"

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
    MAX_FILE_SIZE = 8192,
    MAX_DEPTH = 32,
};

static bool lists(struct span controllers, const char *controller)
{
    for (struct cursor names = cursor_over(controllers); cursor_left(&names);)
        if (span_is(cursor_until(&names, ','), controller))
            return true;
    return false;
}

struct own_cgroup own_cgroup_find(struct span cgroups, const char *controller)
{
    struct own_cgroup found = {0};
    for (struct cursor lines = cursor_over(cgroups); cursor_left(&lines) && !found.is_v1;) {
        struct cursor line = cursor_over(cursor_until(&lines, '\n'));
        bool is_v2 = span_is(cursor_until(&line, ':'), "0");
        if (lists(cursor_until(&line, ':'), controller) || is_v2)
            found = (struct own_cgroup){controller, cursor_rest(&line), !is_v2};
    }
    return found;
}

/* Both files spell paths from the root of their reader's cgroup namespace. */
bool own_cgroup_locate(struct own_cgroup cgroup, struct span mounts, struct span *point,
                       struct span *rest)
{
    for (struct cursor lines = cursor_over(mounts); cursor_left(&lines) && cgroup.path.size;) {
        struct mount mount = mount_read(cursor_line(&lines));
        struct span root = span_without_suffix(mount.root, "/");
        *point = mount.point;
        *rest = span_without_suffix(span_after(cgroup.path, root.size), "/");
        if ((cgroup.is_v1 ? span_is(mount.type, "cgroup") && lists(mount.options, cgroup.controller)
                          : span_is(mount.type, "cgroup2")) &&
            span_equals(span_head(cgroup.path, root.size), root) &&
            (!rest->size || (span_starts_with(*rest, "/") && !span_starts_with(*rest, "/.."))))
            return true;
    }
    return false;
}

int64_t cgroup_read_count(struct cursor *text, int64_t unit)
{
    uint64_t count = cursor_decimal(text);
    return !text->failed && count <= (uint64_t)(INT64_MAX / unit) ? (int64_t)count * unit : 0;
}

/* A process may have mounted anything over a part of its cgroups. */
static int open_within(int directory, const char *path, int flags)
{
    struct open_how how = {.flags = (uint64_t)flags | O_CLOEXEC,
                           .resolve = RESOLVE_NO_XDEV | RESOLVE_BENEATH};
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
}

bool cgroup_add_file(int directory, const char *name, struct buffer *out)
{
    SCOPED_FD fd = open_within(directory, name, O_RDONLY);
    return fd >= 0 && !file_read_at(fd, 0, MAX_FILE_SIZE, out);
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
static bool open_mounted(struct limited_cgroups *limits, struct process *process,
                         struct own_cgroup cgroup, limit_test *has_limit, int directory, int root)
{
    SCOPED_BUFFER(mounts);
    struct span point, rest;
    if (!procfs_read(directory, "mountinfo", &mounts) ||
        !own_cgroup_locate(cgroup, buffer_span(&mounts), &point, &rest))
        return false;
    SCOPED_FD mount = open_mount(process, root, point);
    for (int depth = 0; depth < MAX_DEPTH && limits->count < MAX_LIMITED_CGROUPS; depth++) {
        SCOPED_BUFFER(path);
        buffer_printf(&path, ".%.*s", SPAN_ARGS(rest));
        int fd = open_within(mount, buffer_text(&path), O_PATH);
        if (fd < 0 && !depth)
            return false;
        if (fd >= 0 && has_limit(fd))
            limits->directories[limits->count++] = fd;
        else
            close_fd(&fd);
        if (!rest.size)
            break;
        rest = span_head(rest, span_find_last(rest, '/'));
    }
    return true;
}

void limited_cgroups_open(struct limited_cgroups *limits, struct process *process,
                          const char *controller, limit_test *has_limit)
{
    SCOPED_BUFFER(cgroups);
    *limits = (struct limited_cgroups){0};
    procfs_read(process->directory, "cgroup", &cgroups);
    struct own_cgroup cgroup = own_cgroup_find(buffer_span(&cgroups), controller);
    SCOPED_FD own = cgroup.path.size ? procfs_open_task(getpid()) : -1;
    if (own >= 0 && !open_mounted(limits, process, cgroup, has_limit, own, AT_FDCWD) &&
        process->root >= 0)
        open_mounted(limits, process, cgroup, has_limit, process->directory, process->root);
}

void limited_cgroups_close(struct limited_cgroups *limits)
{
    while (limits->count)
        close(limits->directories[--limits->count]);
}
