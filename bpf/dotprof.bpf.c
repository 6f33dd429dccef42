/* The entry points: the CPU timer, page faults, the runtime's functions, the scheduler, and the
 * threads. */
#include "bpf/events/faults.h"
#include "bpf/events/live.h"
#include "bpf/events/lock_holder.h"
#include "bpf/events/runtime.h"
#include "bpf/threads.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

static __always_inline void add_time(__u32 group, __u64 start)
{
    struct program_time *sum = bpf_map_lookup_elem(&program_times, &group);
    if (sum) {
        sum->time += bpf_ktime_get_ns() - start;
        sum->runs++;
    }
}

/* Starts the definition of a program that can be timed. */
#define PROGRAM(section, name, group, type, context)                                               \
    static __always_inline int name##_body(type context);                                          \
    SEC(section) int name(type context)                                                            \
    {                                                                                              \
        __u64 start = settings.times_programs ? bpf_ktime_get_ns() : 0;                            \
        name##_body(context);                                                                      \
        if (settings.times_programs)                                                               \
            add_time(group, start);                                                                \
        return 0;                                                                                  \
    }                                                                                              \
    static __always_inline int name##_body(type context)

PROGRAM("perf_event", on_cpu_timer, PROGRAMS_OF_TIMER, struct pt_regs *, registers)
{
    struct scratch *s = sample_begin(EVENT_CPU, sample_pid());
    if (!s)
        return 0;
    if (registers_are_the_kernels(registers))
        sample_add_kernel_stack(s, registers);
    sample_add_user_stack(s);
    if (find_compiled_method(s)) /* a dynamic method's handle can come to mean another */
        sample_send(s);
    else
        sample_count(s);
    sample_end(s);
    return 0;
}

/* The start of the kernel's bpf_perf_event_data, which is ABI. */
struct fault_context {
    struct pt_regs registers;
    __u64 period, address;
};

PROGRAM("perf_event", on_page_fault, PROGRAMS_OF_OTHERS, struct fault_context *, fault)
{
    __u32 pid = sample_pid();
    if (pid && pid != settings.own_pid) /* each record would make dotprof touch more pages */
        send_fault(pid, fault->address >> settings.page_shift);
    return 0;
}

enum {
    SHORTEST_STRIDE = 16,
    SHORTEST_LIVE_STRIDE = 2, /* few of those samples survive */
    HITS_PER_STRIDE = 2048,   /* which keeps a total within a few percent, and the samples few */
};

/* How many hits this one stands for; 0 if it is passed over. A GC needs every one of its steps. */
static __always_inline __u32 weigh_hit(const struct probe_meter *meter, enum probe_kind kind)
{
    __u64 spent = meter->spent, thin_at = meter->thin_at;
    if (meter->is_off)
        return kind == PROBE_LIVE_PUBLISH && meter->followed_heap;
    if (spent < thin_at || probe_event(kind) == EVENT_GC || kind == PROBE_WAIT_END ||
        kind == PROBE_LIVE_PUBLISH)
        return 1;
    __u32 stride = (meter->followed_heap ? SHORTEST_LIVE_STRIDE : SHORTEST_STRIDE) +
                   (spent - thin_at) / HITS_PER_STRIDE / meter->hit_cost;
    return bpf_get_prandom_u32() % stride ? 0 : stride;
}

/* Makes it stand for so many hits. It is global, so that the verifier checks the walk once. */
__noinline int keeps_event(struct scratch *s, const struct probe_meter *meter, __u32 weight)
{
    if (!s || !meter)
        return false;
    s->sample.weights.count *= weight;
    s->sample.weights.bytes *= weight;
    s->sample.weights.objects *= weight;
    s->sample.key.flags |= weight > 1 ? SAMPLE_ESTIMATED : 0;
    return !settings.follows_objects || s->sample.key.step != STEP_FOLLOWED ||
           follow_object(s, heap_of(meter, s->sample.key.pid));
}

static __always_inline void send_runtime_event(struct scratch *s, const struct probe_meter *meter)
{
    bool is_heard = s->sample.key.event == EVENT_LOH && settings.sends_large_objects;
    bool is_awaited =
        !(s->sample.key.flags & SAMPLE_ESTIMATED) && (is_heard || meter->spent >= meter->wake_at);
    s->is_urgent |= meter->spent >= meter->wake_at || meter->sends_every_hit;
    if (s->sample.key.step == STEP_WHOLE && !is_awaited && !meter->sends_every_hit)
        sample_count(s);
    else
        sample_send(s);
}

#define LONGEST_HIT 200000 /* nanoseconds; a longer one was preempted */

/* One program serves every probe, since the verifier takes its time over each that unwinds. */
PROGRAM("uprobe", on_runtime_event, PROGRAMS_OF_PROBES, struct pt_regs *, registers)
{
    __u64 start = bpf_ktime_get_ns(), cookie = bpf_get_attach_cookie(registers);
    __u32 meter_index = cookie >> COOKIE_KIND_BITS & (MAX_METERS - 1);
    struct probe_meter *meter = &meters[meter_index];
    if (cookie >> COOKIE_ADDRESS_SHIFT)
        meter->gc_settings = (cookie >> COOKIE_ADDRESS_SHIFT) * sizeof(__u64);
    enum probe_kind kind = cookie & ((1 << COOKIE_KIND_BITS) - 1);
    if (settings.follows_objects && kind == PROBE_WEAK_SCAN) {
        follow_collection(heap_of(meter, pid_in_scope(bpf_get_current_task())),
                          ARGUMENT(registers, 2));
        __sync_fetch_and_add(&meter->spent, meter->hit_cost + bpf_ktime_get_ns() - start);
        return 0;
    }
    __u32 weight = weigh_hit(meter, kind);
    if (!weight && meter->is_off && meter->followed_heap) /* another session makes it fire */
        return 0;
    struct scratch *s = sample_begin(probe_event(kind), weight ? sample_pid() : 0);
    if (s) {
        bpf_probe_read_kernel(&s->entry, sizeof(s->entry), registers);
        if (read_runtime_event(s, kind, meter->gc_settings) && keeps_event(s, meter, weight)) {
            if (step_has_stack(s->sample.key.step))
                sample_add_user_stack(s);
            send_runtime_event(s, meter);
            follow_lock_wait(&s->sample, meter_index);
        }
        sample_end(s);
    }
    __u64 time = bpf_ktime_get_ns() - start;
    __sync_fetch_and_add(&meter->spent,
                         meter->hit_cost + (time < LONGEST_HIT ? time : LONGEST_HIT));
    return 0;
}

/* Unlike sched_wakeup, it always runs in the thread that wakes the other. */
PROGRAM("raw_tp/sched_waking", on_waking, PROGRAMS_OF_OTHERS, struct bpf_raw_tracepoint_args *,
        context)
{
    send_lock_holder(BPF_CORE_READ((struct task_struct *)context->args[0], pid));
    return 0;
}

/* (preempted, previous, next), while the previous task is still the current one. */
PROGRAM("raw_tp/sched_switch", on_switch, PROGRAMS_OF_OTHERS, struct bpf_raw_tracepoint_args *,
        context)
{
    __u32 next = BPF_CORE_READ((struct task_struct *)context->args[2], pid);
    struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &next);
    if (sleeper)
        sleeper->arrived = bpf_ktime_get_ns();
    struct task_struct *task = bpf_get_current_task_btf();
    if (task->flags & PF_EXITING)
        forget_sleeper(task->pid);
    if (task->flags & (PF_EXITING | PF_KTHREAD))
        return 0;
    begin_wait((__u8)context->args[0]);
    return 0;
}

PROGRAM("raw_tp/sched_wakeup", on_wakeup, PROGRAMS_OF_OTHERS, struct bpf_raw_tracepoint_args *,
        context)
{
    struct task_struct *task = (struct task_struct *)context->args[0];
    __u32 thread_id = BPF_CORE_READ(task, pid);
    struct sleeper *sleeper = bpf_map_lookup_elem(&sleepers, &thread_id);
    if (sleeper && sleeper->since && !sleeper->woke)
        become_runnable(sleeper, task, bpf_ktime_get_ns());
    return 0;
}

/* One of these two runs in a thread that is back on the CPU; kernel/resume_hook.h says where. */
PROGRAM("raw_tp", on_resume, PROGRAMS_OF_OTHERS, struct bpf_raw_tracepoint_args *, context)
{
    end_wait(context);
    return 0;
}

PROGRAM("kprobe", on_resume_probe, PROGRAMS_OF_OTHERS, struct pt_regs *, registers)
{
    end_wait(registers);
    return 0;
}

/* Only the capture thread reads the iterator. */
struct thread_record listed_thread;
__u64 listed_frames[MAX_KERNEL_FRAMES];

SEC("iter/task")
int list_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    if (!task || task->flags & (PF_EXITING | PF_KTHREAD))
        return 0;
    __u64 address = 0; /* as a number, which a global function can take */
    bpf_probe_read_kernel(&address, sizeof(address), &(struct task_struct *){task});
    __u32 pid = pid_in_scope(address);
    if (!pid || pid == settings.own_pid || !describe_thread(task, pid, &listed_thread))
        return 0;
    long size = thread_query.wants_stacks && !listed_thread.is_on_cpu
                    ? bpf_get_task_stack(task, listed_frames, sizeof(listed_frames), 0)
                    : 0;
    __u64 frames = size > 0 ? (__u64)size / sizeof(__u64) & MAX_KERNEL_FRAMES : 0;
    listed_thread.sample.key.kernel_frames = frames;
    bpf_seq_write(context->meta->seq, &listed_thread, sizeof(listed_thread));
    bpf_seq_write(context->meta->seq, listed_frames, frames * sizeof(__u64));
    return 0;
}

/* Runs before the child does, so a descendant of the command is in scope from its first cycle. */
PROGRAM("raw_tp/sched_process_fork", on_fork, PROGRAMS_OF_OTHERS, struct bpf_raw_tracepoint_args *,
        context)
{
    __u32 parent = visible_pid((struct task_struct *)context->args[0]);
    __u32 child = visible_pid((struct task_struct *)context->args[1]);
    if (!child || child == parent)
        return 0;

    const __u32 *parent_flags = bpf_map_lookup_elem(&scope_pids, &parent);
    __u32 flags = parent_flags ? *parent_flags : 0;
    if (!(flags & SCOPE_INHERITED))
        bpf_map_delete_elem(&scope_pids, &child); /* left by the pid's last owner */
    else if (bpf_map_update_elem(&scope_pids, &child, &flags, BPF_ANY))
        count(COUNTER_SCOPE_FULL);
    bpf_map_delete_elem(&unwind_processes, &child);
    return 0;
}

PROGRAM("raw_tp/sched_process_exec", on_exec, PROGRAMS_OF_OTHERS, struct bpf_raw_tracepoint_args *,
        context)
{
    __u32 pid = visible_pid((struct task_struct *)context->args[0]);
    bpf_map_delete_elem(&unwind_processes, &pid);
    if ((__u32)context->args[1] != (__u32)bpf_get_current_pid_tgid()) /* it took the first's id */
        forget_sleeper(context->args[1]);
    return 0;
}

__u64 kernel_address;
char kernel_name[KERNEL_NAME_SIZE];

/* Run on demand. Reading all of /proc/kallsyms instead takes a tenth of a second. */
SEC("syscall")
int name_kernel_address(void)
{
    static const char format[] = "%ps";
    __u64 address = kernel_address;
    return bpf_snprintf(kernel_name, sizeof(kernel_name), format, &address, sizeof(address)) < 0;
}
