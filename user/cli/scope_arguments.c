#include "cli/scope_arguments.h"

#include "base/cursor.h"
#include "base/file.h"
#include "process/procfs.h"

#include <limits.h>

static bool read_pids(const char *list, void *target)
{
    struct scope *scope = target;
    struct cursor cursor = cursor_over(span_from(list));
    do {
        uint64_t pid = cursor_decimal(&cursor);
        if (pid == 0 || pid > INT_MAX)
            return fail("bad --pid '%s': use process ids, such as 1234 or 1234,5678", list);
        if (!VECTOR_PUSH(&scope->pids, (int)pid))
            return fail("out of memory");
        /* pidof separates them by blanks, and pgrep by lines. */
        if (!cursor_accept(&cursor, ","))
            cursor_accept(&cursor, "\n");
    } while (cursor_left(&cursor));
    return true;
}

static bool read_name(const char *name, void *target)
{
    struct scope *scope = target;
    return (scope->names.count < MAX_SCOPE_NAMES && VECTOR_PUSH(&scope->names, name)) ||
           fail("too many --comm options: use at most %d", MAX_SCOPE_NAMES);
}

static bool read_cgroup(const char *path, void *target)
{
    struct scope *scope = target;
    return (scope->cgroup_paths.count < MAX_SCOPE_CGROUPS &&
            VECTOR_PUSH(&scope->cgroup_paths, path)) ||
           fail("too many --cgroup options: use at most %d", MAX_SCOPE_CGROUPS);
}

const struct option_spec scope_option_specs[] = {
    {"pid", 'p', "N[,N]", "these processes", read_pids, NULL},
    {"comm", 0, "NAME", "processes of this name; `dotnet App.dll` is also App", read_name, NULL},
    {"cgroup", 0, "PATH", "processes in or below this cgroup", read_cgroup, NULL},
    {0},
};

static bool check_pid(int pid)
{
    SCOPED_FD directory = procfs_open(pid);
    uint64_t leader;
    if (!procfs_read_status(directory, "Tgid:", &leader))
        return fail("no process has pid %d; `ps -e` lists those that dotprof can see", pid);
    return leader == (uint64_t)pid ||
           fail("%d is a thread; use its process's id, --pid %d", pid, (int)leader);
}

static bool open_cgroup(const char *path, struct scope *scope)
{
    struct cgroup cgroup;
    if (!VECTOR_RESERVE(&scope->cgroups, 1))
        return fail("out of memory");
    if (!cgroup_open(path, &cgroup))
        return fail("no cgroup at '%s'; give a directory under /sys/fs/cgroup", path);
    return VECTOR_PUSH(&scope->cgroups, cgroup);
}

bool scope_arguments_resolve(struct scope *scope)
{
    VECTOR_FOR_EACH (pid, &scope->pids)
        if (!check_pid(*pid))
            return false;
    VECTOR_FOR_EACH (path, &scope->cgroup_paths)
        if (!open_cgroup(*path, scope))
            return false;
    return true;
}
