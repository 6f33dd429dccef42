#include "capture/scope.h"

#include "process/procfs.h"
#include "system/file.h"

#include <errno.h>

void scope_free(struct scope *scope)
{
    VECTOR_FOR_EACH (cgroup, &scope->cgroups)
        cgroup_free(cgroup);
    VECTOR_FREE(&scope->cgroups);
    VECTOR_FREE(&scope->pids);
    VECTOR_FREE(&scope->names);
    VECTOR_FREE(&scope->cgroup_paths);
    VECTOR_FREE(&scope->containers);
    labels_free(&scope->labels);
}

bool scope_is_everything(const struct scope *scope)
{
    return !scope->pids.count && !scope->names.count && !scope->cgroups.count &&
           !scope->containers.count && !scope->command_pid;
}

bool scope_is_open(const struct scope *scope)
{
    return scope_is_everything(scope) || scope->names.count || scope->cgroups.count ||
           scope->containers.count;
}

static bool selects_name(const struct scope *scope, const char *name)
{
    VECTOR_FOR_EACH (wanted, &scope->names)
        if (strcmp(*wanted, name) == 0)
            return true;
    return false;
}

static bool selects_container(const struct scope *scope, struct process *process)
{
    if (!scope->containers.count)
        return false;
    SCOPED_FD directory = procfs_open(process->pid);
    char id[CONTAINER_ID_SIZE];
    struct labels labels = {0};
    if (!container_identify(directory, id, &labels))
        process_count_failure(process, -errno);
    bool is_selected = false;
    VECTOR_FOR_EACH (wanted, &scope->containers)
        is_selected |= container_matches(id, &labels, *wanted);
    labels_free(&labels);
    return is_selected;
}

unsigned scope_flags_for(const struct scope *scope, struct process *process)
{
    if (selects_container(scope, process))
        return SCOPE_MEMBER | SCOPE_INHERITED;
    /* BPF knows such a process only by its launcher, such as "dotnet". */
    return selects_name(scope, process->application) ? SCOPE_MEMBER : 0;
}

bool scope_selects(const struct scope *scope, struct process *process)
{
    VECTOR_FOR_EACH (name, &scope->names)
        if (strncmp(*name, process->comm, COMM_SIZE - 1) == 0)
            return true;
    VECTOR_FOR_EACH (cgroup, &scope->cgroups)
        if (cgroup_contains(cgroup, process))
            return true;
    return scope_is_everything(scope) || scope_flags_for(scope, process);
}

void scope_to_settings(const struct scope *scope, struct settings *settings)
{
    settings->everything = scope_is_everything(scope);
    VECTOR_FOR_EACH (name, &scope->names)
        memcpy(settings->names[settings->name_count++], *name, strnlen(*name, COMM_SIZE - 1));
    VECTOR_FOR_EACH (cgroup, &scope->cgroups)
        settings->hierarchies[settings->cgroup_count++] = cgroup->hierarchy;
}
