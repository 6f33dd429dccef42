/* The maps and globals. User space sets the sizes that are 1 here. */
#pragma once

#include "bpf/abi/async.h"
#include "bpf/abi/known_code.h"
#include "bpf/abi/probes.h"
#include "bpf/abi/records.h"
#include "bpf/abi/scope.h"
#include "bpf/abi/threads.h"
#include "bpf/abi/unwind_tables.h"

#include <bpf/bpf_helpers.h>

#define HASH_MAP(name, key_type, value_type)                                                       \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_HASH);                                                           \
        __uint(max_entries, 1);                                                                    \
        __type(key, key_type);                                                                     \
        __type(value, value_type);                                                                 \
    } name SEC(".maps")

/* A thread whose time off the CPU is followed. Each time is 0 until it has come. */
struct sleeper {
    __u64 since, woke, arrived;
    __u64 place;                   /* see place_of */
    __u64 queue, throttled_before; /* its cgroup's run queue, and that one's count when it woke */
    __u32 pid;
    __u32 began_in_pause; /* of a GC */
};

struct lock_waiter {
    __u32 pid, meter, wakes_left;
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct lock_waiter);
} lock_waiters SEC(".maps");

HASH_MAP(stacks, struct chunk_key, struct chunk);
HASH_MAP(repeats, struct repeat_key, struct weights);
HASH_MAP(uncounted, __u64, __u8); /* stack ids whose every sample is sent */
HASH_MAP(scope_pids, __u32, __u32);
HASH_MAP(sleepers, __u32, struct sleeper);
HASH_MAP(unwind_processes, __u32, struct unwind_process);
HASH_MAP(async_processes, __u32, struct async_process);
HASH_MAP(async_facts, struct fact_key, union async_fact);

struct unwind_block {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(map_flags, BPF_F_INNER_MAP);
    __uint(max_entries, 1);
    __uint(key_size, sizeof(__u32));
    __uint(value_size, sizeof(union unwind_page));
};

/* User space adds blocks as it needs them. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY_OF_MAPS);
    __uint(max_entries, MAX_UNWIND_BLOCKS);
    __uint(key_size, sizeof(__u32));
    __array(values, struct unwind_block);
} unwind_blocks SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, PROGRAM_GROUPS);
    __type(key, __u32);
    __type(value, struct program_time);
} program_times SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1);
} records SEC(".maps");

enum {
    UNWIND_MEMOS = 1 << 16,
};

struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, UNWIND_MEMOS);
    __type(key, __u32);
    __type(value, __u64);
} unwind_memos SEC(".maps");

const volatile struct settings settings;
volatile __u32 recording;
volatile __u64 recording_since;
volatile __u64 waits_seen_before; /* user space may have counted a part of those that began then */
volatile struct thread_query thread_query;
volatile __u32 epoch;
volatile __u32 reader_sleep;         /* enum sleep */
volatile __u32 has_sent, has_urgent; /* since the last reading */
volatile __u32 ring_readings;
volatile __u64 cgroup_ids[MAX_SCOPE_CGROUPS]; /* 0 for one that is gone */
__u32 chunks_stored, repeats_stored;
__u64 counters[COUNTER_COUNT];
struct probe_meter meters[MAX_METERS];
struct process_quota quotas[QUOTA_COUNT];
struct known_block known_code[KNOWN_BUCKETS][KNOWN_WAYS];

static __always_inline void count(enum counter counter)
{
    __sync_fetch_and_add(&counters[counter], 1);
}

static __always_inline struct process_quota *quota_of(__u64 pid)
{
    return &quotas[pid & (QUOTA_COUNT - 1)];
}

static __always_inline void lose_record(enum counter counter, __u32 pid)
{
    __sync_fetch_and_add(&quota_of(pid)->lost_records, 1);
    count(counter);
}
