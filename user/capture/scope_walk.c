#include "capture/scope_walk.h"

#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "system/file.h"

#include <fcntl.h>

struct walk {
    const struct scope *scope;
    scope_visitor *visit;
    void *context;
};

static bool is_in_scope(const struct scope *scope, struct process *process)
{
    VECTOR_FOR_EACH (pid, &scope->pids)
        if (*pid == process->pid)
            return true;
    return scope_selects(scope, process) || scope_flags_for(scope, process);
}

static void visit_if_in_scope(const struct walk *walk, int pid)
{
    SCOPED_FD directory = procfs_open(pid);
    struct procfs_stat stat;
    struct process process;
    if (!procfs_read_stat(directory, &stat))
        return;
    process_init(&process, pid);
    memcpy(process.comm, stat.name, sizeof(process.comm));
    if (walk->scope->names.count || is_in_scope(walk->scope, &process))
        runtimes_find_application(&process);
    if (is_in_scope(walk->scope, &process))
        walk->visit(&process, walk->context);
    process_free(&process);
}

static bool visit_entry(int parent, const char *entry, void *walk)
{
    (void)parent;
    visit_if_in_scope(walk, (int)strtol(entry, NULL, 10));
    return false;
}

void scope_walk(const struct scope *scope, scope_visitor *visit, void *context)
{
    struct walk walk = {scope, visit, context};
    if (scope_is_open(scope))
        procfs_find_entry(AT_FDCWD, "/proc", visit_entry, &walk);
    else
        VECTOR_FOR_EACH (pid, &scope->pids)
            visit_if_in_scope(&walk, *pid);
}
