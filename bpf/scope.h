/* Which processes are profiled. Nothing of any other process is read. */
#pragma once

#include "bpf/maps.h"

#include <bpf/bpf_core_read.h>

enum {
    MAX_NAMESPACE_DEPTH = 33,
    MAX_HIERARCHIES = 24,
    MAX_CGROUP_DEPTH = 32,
};

static __always_inline struct upid *number_at(struct pid *pid, __u64 level)
{
    char *numbers =
        (char *)pid + __builtin_preserve_field_info(pid->numbers, BPF_FIELD_BYTE_OFFSET);
    return (struct upid *)(numbers + level * bpf_core_type_size(struct upid));
}

/* Its number in its own namespace. */
static __always_inline __u32 own_number(struct pid *pid)
{
    struct upid *number = number_at(pid, BPF_CORE_READ(pid, level));
    return BPF_CORE_READ(number, nr);
}

/* Its number as dotprof's namespace sees it; 0 if it does not, and for the idle task. */
static __always_inline __u32 visible_number(struct pid *pid)
{
    if (!pid)
        return 0;
    __u32 level = BPF_CORE_READ(pid, level);
    for (__u32 i = 0; i < MAX_NAMESPACE_DEPTH && i <= level; i++) {
        struct upid *number = number_at(pid, i);
        if (BPF_CORE_READ(number, ns, ns.inum) == settings.pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u32 visible_pid(struct task_struct *task)
{
    return visible_number(BPF_CORE_READ(task, group_leader, thread_pid));
}

static __always_inline bool has_scope_name(struct task_struct *task)
{
    __u64 name[COMM_SIZE / 8] = {0};
    struct task_struct *leader = BPF_CORE_READ(task, group_leader);
    bpf_core_read_str(name, sizeof(name), &leader->comm);
    for (__u32 i = 0; i < MAX_SCOPE_NAMES && i < settings.name_count; i++)
        if (name[0] == settings.names[i][0] && name[1] == settings.names[i][1])
            return true;
    return false;
}

__noinline int cgroup_is_within(__u64 cgroup_address, __u64 ancestor_id)
{
    struct cgroup *cgroup = (struct cgroup *)cgroup_address;
    for (int depth = 0; depth < MAX_CGROUP_DEPTH && cgroup; depth++) {
        if (BPF_CORE_READ(cgroup, kn, id) == ancestor_id)
            return true;
        cgroup = BPF_CORE_READ(cgroup, self.parent, cgroup);
    }
    return false;
}

/* A task has one cgroup in each mounted hierarchy, v1 or v2. */
__noinline int task_is_in_cgroup(__u64 task, __u64 hierarchy, __u64 id)
{
    struct css_set *set = BPF_CORE_READ((struct task_struct *)task, cgroups);
    struct list_head *head = __builtin_preserve_access_index(&set->cgrp_links), *node = head;
    __u32 link_offset = __builtin_preserve_field_info(((struct cgrp_cset_link *)0)->cgrp_link,
                                                      BPF_FIELD_BYTE_OFFSET);
    for (int i = 0; i < MAX_HIERARCHIES; i++) {
        node = BPF_CORE_READ(node, next);
        if (!node || node == head)
            break;
        struct cgrp_cset_link *link = (struct cgrp_cset_link *)((char *)node - link_offset);
        struct cgroup *cgroup = BPF_CORE_READ(link, cgrp);
        if ((__u64)BPF_CORE_READ(cgroup, root, hierarchy_id) == hierarchy)
            return cgroup_is_within((__u64)cgroup, id);
    }
    return false;
}

/* The id of a task's process if it is in scope, otherwise 0. */
__noinline int pid_in_scope(__u64 task_address)
{
    struct task_struct *task = (struct task_struct *)task_address;
    __u32 pid = visible_pid(task);
    if (!pid || settings.everything || bpf_map_lookup_elem(&scope_pids, &pid))
        return (int)pid;
    if (settings.name_count && has_scope_name(task))
        return (int)pid;
    for (__u32 i = 0; i < MAX_SCOPE_CGROUPS && i < settings.cgroup_count; i++)
        if (task_is_in_cgroup(task_address, settings.hierarchies[i], cgroup_ids[i]))
            return (int)pid;
    return 0;
}
