/*
 * Follows each thread from when it leaves the CPU until it is back. Only then is its stack walked:
 * the length of the wait is known, and the stack is still the same.
 */
#pragma once

#include "bpf/events/wait_choice.h"

enum {
    TASK_RUNNING = 0,
};

/* How long the CPU limit has held back a run queue, in the times that have ended. */
static __always_inline __u64 time_throttled(__u64 address)
{
    struct cfs_rq *queue = (struct cfs_rq *)address;
    if (bpf_core_field_exists(queue->throttled_clock_self_time))
        return BPF_CORE_READ(queue, throttled_clock_self_time);
    if (bpf_core_field_exists(queue->throttled_clock_pelt_time))
        return BPF_CORE_READ(queue, throttled_clock_pelt_time);
    if (bpf_core_field_exists(queue->throttled_clock_task_time))
        return BPF_CORE_READ(queue, throttled_clock_task_time);
    return 0;
}

static __always_inline bool is_throttled(__u64 address)
{
    struct cfs_rq *queue = (struct cfs_rq *)address;
    return bpf_core_field_exists(queue->throttle_count) && BPF_CORE_READ(queue, throttle_count);
}

static __always_inline void become_runnable(struct sleeper *sleeper, struct task_struct *task,
                                            __u64 now)
{
    __u64 queue = 0;
    if (bpf_core_field_exists(task->se.cfs_rq))
        queue = (__u64)BPF_CORE_READ(task, se.cfs_rq);
    sleeper->queue = queue;
    sleeper->throttled_before = time_throttled(queue);
    sleeper->woke = now;
}

/* NULL if there is no room. */
static __always_inline struct sleeper *add_sleeper(__u32 thread_id, __u32 pid)
{
    struct sleeper first = {.pid = pid};
    if (quota_of(pid)->sleepers >= settings.sleeper_quota ||
        bpf_map_update_elem(&sleepers, &thread_id, &first, BPF_NOEXIST))
        return NULL;
    __sync_fetch_and_add(&quota_of(pid)->sleepers, 1);
    return bpf_map_lookup_elem(&sleepers, &thread_id);
}

static __always_inline void forget_sleeper(__u32 thread_id)
{
    const struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &thread_id);
    __u32 pid = sleeper ? sleeper->pid : 0;
    if (sleeper && bpf_map_delete_elem(&sleepers, &thread_id) == 0)
        __sync_fetch_and_add(&quota_of(pid)->sleepers, -1);
}

/* Stays the same for as long as a thread is in the kernel. */
static __always_inline __u64 place_of(struct task_struct *task)
{
    struct pt_regs *user = (struct pt_regs *)bpf_task_pt_regs(task);
    __u64 sp = 0, pc = 0;
    bpf_probe_read_kernel(&sp, sizeof(sp), &user->sp);
    bpf_probe_read_kernel(&pc, sizeof(pc), &user->REGISTER_PC);
    return sp ^ pc << 16;
}

/* For the current thread, which is leaving the CPU. */
__noinline int begin_wait(int was_preempted)
{
    struct task_struct *task = bpf_get_current_task_btf();
    __u32 thread_id = task->pid;
    struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &thread_id);
    bool stays_in_scope = sleeper && !settings.name_count && !settings.cgroup_count;
    __u32 pid = stays_in_scope ? sleeper->pid : pid_in_scope(bpf_get_current_task());
    if (!pid || pid == settings.own_pid) /* dotprof's own going to sleep would wake it */
        return 0;
    if (!sleeper && !(sleeper = add_sleeper(thread_id, pid))) {
        count(COUNTER_SLEEPERS_FULL);
        return 0;
    }
    __u64 now = bpf_ktime_get_ns(), place = place_of(task);
    bool is_runnable = was_preempted || task->__state == TASK_RUNNING;
    bool is_unreported = sleeper->since && sleeper->arrived;
    sleeper->arrived = 0;
    if (is_unreported && sleeper->place == place) { /* a system call can wait more than once */
        sleeper->woke = is_runnable ? sleeper->woke : 0;
        return 0;
    }
    if (is_unreported && recording)
        count(COUNTER_WAITS_UNSEEN);
    sleeper->place = place;
    sleeper->woke = 0;
    sleeper->since = now;
    sleeper->began_in_pause = !is_runnable && settings.reads_async && gc_is_in_pause(pid);
    if (is_runnable)
        become_runnable(sleeper, task, now);
    return 0;
}

/* Divides a wait, up to a time, into the parts of enum wait_part. */
static __always_inline void measure_wait(const struct sleeper *sleeper, __u64 until,
                                         struct sample_record *sample)
{
    __u64 since = sleeper->since > recording_since ? sleeper->since : recording_since;
    until = until > since ? until : since;
    __u64 woke = !sleeper->woke || sleeper->woke > until ? until
                 : sleeper->woke > since                 ? sleeper->woke
                                                         : since;
    __u64 queued = until - woke;
    __u64 throttled = queued ? time_throttled(sleeper->queue) - sleeper->throttled_before : 0;
    if (throttled > queued || (queued && !sleeper->arrived && is_throttled(sleeper->queue)))
        throttled = queued;
    sample->weights.times[PART_BLOCKED] = woke - since;
    sample->weights.times[PART_RUNNABLE] = queued - throttled;
    sample->weights.times[PART_THROTTLED] = throttled;
    sample->key.detail = sleeper->began_in_pause;
}

/* Global, so that the verifier comes to the walk of the stack in one state, and checks it once. */
__noinline int describe_wait(struct scratch *s, const struct sleeper *sleeper, __u64 weight,
                             int was_seen)
{
    if (!s || !sleeper)
        return 0;
    __u64 length = sleeper->arrived - sleeper->since;
    measure_wait(sleeper, sleeper->arrived, &s->sample);
    s->sample.duration = length;
    if (weight > length)
        scale_wait(&s->sample, length, weight);
    if (was_seen) {
        s->sample.key.step = STEP_WAIT_REST;
        s->sample.key.wait_start = sleeper->since;
    }
    return 0;
}

/* For the current thread, which is back on the CPU. */
static __always_inline void end_wait(void *context)
{
    __u32 thread_id = (__u32)bpf_get_current_pid_tgid();
    struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &thread_id);
    if (!sleeper || !sleeper->since || !sleeper->arrived)
        return;
    __u64 since = sleeper->since, start = bpf_ktime_get_ns(), length = sleeper->arrived - since;
    bool was_seen = since < waits_seen_before; /* so a part of it may be counted already */
    __u64 weight = !recording ? 0 : was_seen ? length : weigh_wait(length, start);
    if (weight && settings.ends_waits_late &&
        sleeper->place != place_of(bpf_get_current_task_btf())) {
        count(COUNTER_WAITS_UNSEEN);
        weight = 0;
    }
    struct scratch *s = sample_begin(EVENT_OFFCPU, weight ? sleeper->pid : 0);
    if (s)
        describe_wait(s, sleeper, weight, was_seen);
    sleeper->since = 0;
    if (!s)
        return;
    if (!settings.ends_waits_late)
        sample_add_kernel_stack(s, context);
    sample_add_user_stack(s);
    if (s->sample.key.step == STEP_WAIT_REST)
        sample_send(s);
    else
        sample_count(s);
    sample_end(s);
    charge_walk(length, start);
}
