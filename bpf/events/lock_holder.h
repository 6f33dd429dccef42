/* A thread that releases a lock wakes one that waits for it. Its stack then is the holder's. */
#pragma once

#include "bpf/sample.h"

enum {
    MOST_WAKES = 256, /* of one wait, whose end may have been missed */
};

static __always_inline void follow_lock_wait(const struct sample_record *step, __u32 meter)
{
    __u32 thread_id = step->thread_id;
    struct lock_waiter waiter = {step->key.pid, meter, MOST_WAKES};
    if (step->key.step == STEP_WAIT_END)
        bpf_map_delete_elem(&lock_waiters, &thread_id);
    else if (step->key.step == STEP_WAIT_BEGIN && step->key.lock)
        bpf_map_update_elem(&lock_waiters, &thread_id, &waiter, BPF_ANY);
}

/* And not in an interrupt, as for a time-out. */
static __always_inline bool is_in_futex_call(void)
{
    struct pt_regs *user = (struct pt_regs *)bpf_task_pt_regs(bpf_get_current_task_btf());
    __u64 call = 0;
    bpf_probe_read_kernel(&call, sizeof(call), &user->REGISTER_SYSTEM_CALL);
    return call == FUTEX_CALL;
}

/* The current thread is waking this one. */
static __always_inline void send_lock_holder(__u32 thread_id)
{
    struct lock_waiter *waiter = bpf_map_lookup_elem(&lock_waiters, &thread_id);
    if (!waiter)
        return;
    __u64 start = bpf_ktime_get_ns();
    struct probe_meter *meter = &meters[waiter->meter & (MAX_METERS - 1)];
    if (meter->is_off || !waiter->wakes_left--) {
        bpf_map_delete_elem(&lock_waiters, &thread_id);
        return;
    }
    __u32 pid = waiter->pid;
    struct scratch *s =
        sample_begin(EVENT_CONTENTION, sample_pid() == pid && is_in_futex_call() ? pid : 0);
    if (!s)
        return;
    s->sample.key.step = STEP_WAIT_HOLDER;
    s->sample.thread_id = thread_id;
    sample_add_user_stack(s);
    sample_send(s);
    sample_end(s);
    __sync_fetch_and_add(&meter->spent, bpf_ktime_get_ns() - start);
}
