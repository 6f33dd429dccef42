/*
 * Chooses which context switches get their stack walked. A place that blocks often is thinned out
 * first, so that a rare long wait elsewhere is still seen. Each walk stands for those passed over.
 */
#pragma once

#include "bpf/sample.h"

enum {
    WALKS_PER_STRIDE = 32, /* at one place, before its stride doubles */
    LONGEST_STRIDE_BITS = 20,
};

struct switch_count {
    __u64 period;
    __u32 count;
    __u32 phase; /* random, so that a rhythm in the workload cannot always hide a stack */
};

/* The last one counts the CPU's walks. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct switch_count);
} switch_counts SEC(".maps");

static __always_inline struct switch_count *find_switch_count(__u32 index, __u64 period)
{
    struct switch_count *switches = bpf_map_lookup_elem(&switch_counts, &index);
    if (switches && switches->period != period)
        *switches = (struct switch_count){.period = period, .phase = bpf_get_prandom_u32()};
    return switches;
}

/* How many switches this one stands for; 0 if it is passed over. */
__noinline int weigh_switch(void)
{
    struct pt_regs *user = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
    __u64 sp = 0, period = bpf_ktime_get_ns() / OFFCPU_PERIOD;
    bpf_probe_read_kernel(&sp, sizeof(sp), &user->sp);
    __u64 hash = (sp ^ bpf_get_current_pid_tgid()) * 0x9e3779b97f4a7c15;
    struct switch_count *place = find_switch_count((hash >> 32) % OFFCPU_PLACES, period);
    struct switch_count *walks = find_switch_count(OFFCPU_PLACES, period);
    if (!place || !walks)
        return 0;

    __u32 seen = place->count++, stride = 1;
    for (int i = 0; i < LONGEST_STRIDE_BITS && seen >= WALKS_PER_STRIDE * (2 * stride - 1); i++)
        stride *= 2;
    if ((seen + place->phase) & (stride - 1))
        return 0;
    /* Many busy places together: halve the chance again for each quota that the CPU has used. */
    __u32 quotas = walks->count / settings.walks_per_period;
    __u32 odds = 1U << (quotas < 10 ? quotas : 10);
    if (bpf_get_prandom_u32() & (odds - 1))
        return 0;
    walks->count++;
    return (int)(stride * odds);
}

__noinline int begin_time_off_cpu(__u32 thread_id, __u32 pid)
{
    __u32 key = thread_id, value = pid;
    if (bpf_map_lookup_elem(&sleepers, &key))
        return true;
    if (quota_of(pid)->sleepers >= settings.sleeper_quota ||
        bpf_map_update_elem(&sleepers, &key, &value, BPF_NOEXIST)) {
        count(COUNTER_SLEEPERS_FULL);
        return false;
    }
    __sync_fetch_and_add(&quota_of(pid)->sleepers, 1);
    return true;
}

/* For a thread that is about to run again. */
__noinline int end_time_off_cpu(__u32 thread_id)
{
    __u32 key = thread_id;
    const __u32 *pid = bpf_map_lookup_elem(&sleepers, &key);
    if (!pid)
        return 0;
    struct sample_record end = {.epoch = epoch,
                                .thread_id = thread_id,
                                .key = {.pid = *pid, .event = EVENT_OFFCPU, .step = STEP_WAIT_END}};
    if (bpf_map_delete_elem(&sleepers, &key) == 0)
        __sync_fetch_and_add(&quota_of(end.key.pid)->sleepers, -1);
    if (recording)
        send_record(&end, 0, true);
    return 0;
}
