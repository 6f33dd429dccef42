/* Which processes are profiled, and how much of the common room each may take. */
#pragma once

#include "bpf/abi/types.h"

enum {
    MAX_SCOPE_NAMES = 8,
    MAX_SCOPE_CGROUPS = 8,
};

enum scope_flag {
    SCOPE_MEMBER = 1,
    SCOPE_INHERITED = 2, /* its children are members too */
};

struct settings {
    __u32 pid_namespace; /* its inode number */
    __u32 own_pid;
    __u32 everything;
    __u32 sends_large_objects; /* each one, and not only the first of a stack */
    __u32 sends_every_sample;  /* and counts none */
    __u32 backlog_size;        /* bytes in the ring buffer, from which CPU samples are counted */
    __u32 urgent_size;         /* the same, from which each record is urgent */
    __u32 times_programs;
    __u32 follows_waits, follows_objects;
    __u32 page_shift;
    __u32 ends_waits_late; /* where a system call returns, for lack of a better hook */
    __u32 time_per_cost;   /* the inverse of --max-overhead */
    __u32 ring_quota;      /* bytes of one process between two readings */
    __u32 sleeper_quota;   /* threads of one process */
    __u32 reads_async, reads_trace_ids;
    __u32 spare_scratches; /* for all CPUs, beside the one that each has */
    __u32 name_count;
    __u32 cgroup_count;
    __u64 time_step; /* by which repeats are counted, in nanoseconds */
    __u64 names[MAX_SCOPE_NAMES][COMM_SIZE / 8];
    __u64 hierarchies[MAX_SCOPE_CGROUPS]; /* of the cgroups; 0 for v2 */
};

/* What one process has taken of the room that all have in common. Pids that collide get the same.
 */
struct process_quota {
    __u32 reading; /* of the ring buffer, since which `bytes` counts */
    __u32 bytes;
    __u32 sleepers;
    __u32 lost_records;
    __u32 generation;      /* of its code: in a new one, each of its stacks is sent again */
    __u32 uncounted_until; /* the epoch in which its stacks are counted again */
};

enum {
    QUOTA_COUNT = 4096,
};
