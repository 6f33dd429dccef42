#include "cli/options/scope_arguments.h"

#include "base/cursor.h"
#include "process/procfs.h"
#include "system/file.h"

#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum {
    MAX_LABEL_SIZE = 256,
};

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

static bool read_container(const char *name, void *target)
{
    struct scope *scope = target;
    /* kubectl prints containerd://ID. */
    const char *scheme_end = strstr(name, "://");
    if (scheme_end)
        name = scheme_end + strlen("://");
    if (!name[0])
        return fail("bad --container: give a container's id or name");
    return VECTOR_PUSH(&scope->containers, name) || fail("out of memory");
}

static bool read_label(const char *text, void *target)
{
    static const char *const own_keys[] = {"pid",   "process", "thread",    "container_id",
                                           "type",  "heap",    "reason",    "generation",
                                           "pause", "bytes",   "estimated", "le"};
    struct labels *labels = &((struct scope *)target)->labels;
    struct cursor cursor = cursor_over(span_from(text));
    struct span key = cursor_until(&cursor, '='), value = cursor_rest(&cursor);
    if (!labels_is_key(key) || !value.size || strlen(text) > MAX_LABEL_SIZE)
        return fail("bad --label '%s': use KEY=VALUE of up to %d bytes, such as region=west, with "
                    "a key of letters, digits and _ that starts with a letter",
                    text, MAX_LABEL_SIZE);
    for (size_t i = 0; i < COUNT_OF(own_keys); i++)
        if (span_is(key, own_keys[i]))
            return fail("bad --label '%s': dotprof sets '%s' itself; choose another key", text,
                        own_keys[i]);
    if (!labels_set(labels, key, value))
        return fail("out of memory");
    return labels->pairs.count <= MAX_GIVEN_LABELS ||
           fail("too many --label options: use at most %d", MAX_GIVEN_LABELS);
}

const struct option_spec scope_option_specs[] = {
    {"pid", 'p', "N[,N]", "profile these processes", read_pids, NULL},
    {"comm", 0, "NAME", "processes with this name; for `dotnet App.dll`, use App", read_name, NULL},
    {"cgroup", 0, "PATH", "processes in or below this cgroup", read_cgroup, NULL},
    {"container", 0, "ID|NAME",
     "processes in this container; give its name, or the start of its id", read_container, NULL},
    {"label", 0, "KEY=VALUE", "add this label to every sample; repeatable", read_label, NULL},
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

struct container_search {
    const char *wanted;
    char found[CONTAINER_ID_SIZE];
};

/* Stops at a second container whose id starts the same way. Several may share a name. */
static bool makes_ambiguous(int parent, const char *entry, void *context)
{
    struct container_search *search = context;
    (void)parent;
    SCOPED_FD directory = procfs_open((int)strtol(entry, NULL, 10));
    char id[CONTAINER_ID_SIZE];
    struct labels labels = {0};
    container_identify(directory, id, &labels);
    bool matches = container_matches(id, &labels, search->wanted);
    labels_free(&labels);
    if (matches && !search->found[0])
        memcpy(search->found, id, sizeof(id));
    return matches && span_starts_with(span_from(id), search->wanted) &&
           strcmp(id, search->found) != 0;
}

static bool check_container(const char *wanted, bool may_start_later)
{
    struct container_search search = {.wanted = wanted};
    if (procfs_find_entry(AT_FDCWD, "/proc", makes_ambiguous, &search))
        return fail("--container '%s' fits several containers; give more of the id", wanted);
    if (!search.found[0])
        say("no running container that dotprof can see has the id or name '%s'%s", wanted,
            may_start_later ? " yet; waiting for one"
                            : "; give at least 4 digits of the id that `docker ps`, `podman ps` "
                              "or `crictl ps` shows");
    return search.found[0] || may_start_later;
}

/* Tells of a process that has the name only because the kernel has cut its own short. */
static bool tell_of_namesake(int parent, const char *entry, void *name)
{
    (void)parent;
    SCOPED_FD directory = procfs_open((int)strtol(entry, NULL, 10));
    struct procfs_stat stat;
    char path[PATH_MAX];
    if (!procfs_read_stat(directory, &stat) || strncmp(stat.name, name, COMM_SIZE - 1) != 0)
        return false;
    ssize_t size = readlinkat(directory, "exe", path, sizeof(path));
    struct span program = span_basename(
        span_without_suffix((struct span){path, size > 0 ? (size_t)size : 0}, " (deleted)"));
    if (!span_starts_with(program, stat.name) || span_is(program, name))
        return false;
    say("--comm '%s' also selects %.*s (pid %s), because the kernel keeps only %d bytes of a name; "
        "to tell them apart, use --pid or --cgroup",
        (const char *)name, SPAN_ARGS(program), entry, COMM_SIZE - 1);
    return true;
}

static void check_name(const char *name)
{
    if (strlen(name) >= PROCESS_NAME_SIZE)
        say("--comm '%s' is too long to match an application's name, of which dotprof keeps %d "
            "bytes; it selects only programs whose name starts with '%.*s'",
            name, PROCESS_NAME_SIZE - 1, COMM_SIZE - 1, name);
    else if (strlen(name) >= COMM_SIZE - 1)
        procfs_find_entry(AT_FDCWD, "/proc", tell_of_namesake, (char *)name);
}

bool scope_arguments_resolve(struct scope *scope)
{
    VECTOR_FOR_EACH (name, &scope->names)
        check_name(*name);
    VECTOR_FOR_EACH (pid, &scope->pids)
        if (!check_pid(*pid))
            return false;
    VECTOR_FOR_EACH (path, &scope->cgroup_paths)
        if (!open_cgroup(*path, scope))
            return false;
    VECTOR_FOR_EACH (wanted, &scope->containers)
        if (!check_container(*wanted, scope->awaits_containers))
            return false;
    return true;
}
