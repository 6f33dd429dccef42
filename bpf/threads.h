/* Describes a thread that is not the current one. */
#pragma once

#include "bpf/events/off_cpu.h"

/* The scheduler keeps when a thread last got a CPU, and for how long it ran. */
static __always_inline __u64 time_off_cpu(struct task_struct *task)
{
    struct task_struct *reader = bpf_get_current_task_btf();
    if (!bpf_core_field_exists(task->sched_info.last_arrival))
        return 0;
    __u64 now = reader->sched_info.last_arrival + reader->se.sum_exec_runtime -
                reader->se.prev_sum_exec_runtime;
    __u64 left =
        task->sched_info.last_arrival + task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime;
    return now > left ? now - left : 1;
}

/* A thread that has not left the CPU since the programs were attached is not followed yet. */
static __always_inline const struct sleeper *follow_sleeper(struct task_struct *task, __u32 pid,
                                                            const struct thread_record *thread)
{
    __u32 thread_id = task->pid;
    struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &thread_id);
    if (sleeper || thread->is_on_cpu || !settings.follows_waits)
        return sleeper;
    if (!(sleeper = add_sleeper(thread_id, pid))) {
        if (!recording)
            count(COUNTER_SLEEPERS_FULL);
        return NULL;
    }
    sleeper->place = place_of(task);
    sleeper->since = thread->sample.time;
    if (thread->is_runnable)
        become_runnable(sleeper, task, thread->sample.time);
    return sleeper;
}

/* False if the query leaves it out. */
static __always_inline bool describe_thread(struct task_struct *task, __u32 pid,
                                            struct thread_record *thread)
{
    struct sample_record *sample = &thread->sample;
    __builtin_memset(sample, 0, sizeof(*sample));
    sample->time = bpf_ktime_get_ns();
    thread->switches = task->nvcsw + task->nivcsw;
    thread->is_on_cpu =
        bpf_core_field_exists(task->on_cpu) && BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
    thread->is_runnable = task->__state == TASK_RUNNING;
    const struct sleeper *sleeper = follow_sleeper(task, pid, thread);
    __u64 since = sleeper && !sleeper->arrived ? sleeper->since : 0;
    if (thread_query.began_before && (!since || since >= thread_query.began_before))
        return false;
    sample_describe(sample, task, EVENT_OFFCPU, pid);
    sample->key.step = STEP_WAIT_SO_FAR;
    sample->key.wait_start = since;
    if (sleeper && since)
        measure_wait(sleeper, sample->time, sample);
    thread->off_cpu_for = time_off_cpu(task);
    struct pid *numbers = BPF_CORE_READ(task, thread_pid);
    thread->number = visible_number(numbers);
    thread->own_number = own_number(numbers);
    bpf_probe_read_kernel(&thread->registers, sizeof(thread->registers),
                          (void *)bpf_task_pt_regs(task));
    thread->registers.REGISTER_PC = pc_before_copy(task, thread->registers.REGISTER_PC);
    return true;
}
