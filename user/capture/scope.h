/* Which processes to profile: any that one of the options selects. bpf/scope.h agrees. */
#pragma once

#include "bpf/abi/scope.h"
#include "process/cgroup.h"
#include "process/process.h"

struct scope {
    VECTOR(int) pids;
    VECTOR(const char *) names;
    VECTOR(const char *) cgroup_paths;
    VECTOR(struct cgroup) cgroups; /* the same, opened */
    VECTOR(const char *) containers;
    bool awaits_containers; /* they need not be running yet */
    struct labels labels;   /* for every sample, unless its process has a label of that key */
    int command_pid;        /* selects its descendants too; or 0 */
    const char *command_name;
};

void scope_free(struct scope *scope);
bool scope_is_everything(const struct scope *scope);
/* Whether it may select processes other than by their pids. */
bool scope_is_open(const struct scope *scope);
/* By anything but its pid. With these two, a file that cannot be read for now is a setback. */
bool scope_selects(const struct scope *scope, struct process *process);
/* What BPF cannot tell, and must be told by pid: enum scope_flag, or 0. */
unsigned scope_flags_for(const struct scope *scope, struct process *process);
void scope_to_settings(const struct scope *scope, struct settings *settings);
