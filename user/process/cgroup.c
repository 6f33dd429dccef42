#include "process/cgroup.h"

#include "base/cursor.h"
#include "process/procfs.h"
#include "system/file.h"
#include "system/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

static struct mount find_mount(struct span mounts, uint64_t id)
{
    for (struct cursor lines = cursor_over(mounts); cursor_left(&lines);) {
        struct mount mount = mount_read(cursor_line(&lines));
        if (mount.id == id)
            return mount;
    }
    return (struct mount){0};
}

/* A v1 mount's options name its controllers, and /proc/self/cgroup numbers them. */
static uint64_t find_v1_hierarchy(struct span options)
{
    SCOPED_BUFFER(own);
    procfs_read(AT_FDCWD, "/proc/self/cgroup", &own);
    for (struct cursor lines = cursor_over(buffer_span(&own)); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        uint64_t hierarchy = cursor_decimal(&line);
        cursor_accept(&line, ":");
        struct cursor controllers = cursor_over(cursor_until(&line, ':'));
        struct span first = cursor_until(&controllers, ',');
        for (struct cursor option = cursor_over(options); cursor_left(&option);)
            if (span_equals(cursor_until(&option, ','), first))
                return hierarchy;
    }
    return 0;
}

static bool open_directory(const char *path, struct cgroup *cgroup)
{
    SCOPED_BUFFER(mounts);
    char real[PATH_MAX];
    struct statx status;
    if (!realpath(path, real) ||
        statx(AT_FDCWD, real, 0, STATX_TYPE | STATX_MNT_ID, &status) != 0 ||
        !S_ISDIR(status.stx_mode) || !procfs_read(AT_FDCWD, "/proc/self/mountinfo", &mounts))
        return false;
    struct mount mount = find_mount(buffer_span(&mounts), status.stx_mnt_id);
    cgroup->hierarchy = span_is(mount.type, "cgroup") ? find_v1_hierarchy(mount.options) : 0;
    if (!cgroup->hierarchy && !span_is(mount.type, "cgroup2"))
        return false;
    buffer_add(&cgroup->path, span_without_suffix(mount.root, "/"));
    buffer_add(&cgroup->path, span_after(span_from(real), mount.point.size));
    buffer_add_text(&cgroup->directory, real);
    return !cgroup->path.failed && !cgroup->directory.failed;
}

bool cgroup_open(const char *path, struct cgroup *cgroup)
{
    static const char *const prefixes[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/"};
    *cgroup = (struct cgroup){0};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        SCOPED_BUFFER(candidate);
        buffer_printf(&candidate, "%s%s", prefixes[i], path);
        if (open_directory(buffer_text(&candidate), cgroup))
            return true;
    }
    return false;
}

void cgroup_free(struct cgroup *cgroup)
{
    buffer_free(&cgroup->directory);
    buffer_free(&cgroup->path);
}

uint64_t cgroup_present_id(const struct cgroup *cgroup)
{
    struct stat status;
    return stat(buffer_text(&cgroup->directory), &status) == 0 ? status.st_ino : 0;
}

bool cgroup_contains(const struct cgroup *cgroup, struct process *process)
{
    SCOPED_FD directory = procfs_open(process->pid);
    SCOPED_BUFFER(file);
    if (!procfs_read(directory, "cgroup", &file))
        process_count_failure(process, -errno);
    for (struct cursor lines = cursor_over(buffer_span(&file)); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_until(&lines, '\n'));
        if (cursor_decimal(&line) != cgroup->hierarchy || !cursor_accept(&line, ":"))
            continue;
        cursor_until(&line, ':');
        return cursor_accept(&line, buffer_text(&cgroup->path)) &&
               !span_starts_with(cursor_rest(&line), "/..") &&
               (!cursor_left(&line) || cursor_peek(&line) == '/');
    }
    return false;
}
