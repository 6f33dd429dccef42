/* The entry points: the CPU timer, the runtime's GC tracepoint functions, fork and exec. */
#include "bpf/sample.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

SEC("perf_event")
int on_cpu_timer(struct pt_regs *registers)
{
    struct scratch *s = sample_begin(EVENT_CPU);
    if (!s)
        return 0;
    if (registers_are_the_kernels(registers))
        sample_add_kernel_stack(s, registers);
    sample_finish(s);
    return 0;
}

/* FireEtXplatGCTriggered(reason, instance) */
SEC("uprobe")
int on_gc_triggered(struct pt_regs *registers)
{
    struct scratch *s = sample_begin(EVENT_GC);
    if (!s)
        return 0;
    s->sample.key.detail = ARGUMENT(registers, 0);
    sample_finish(s);
    return 0;
}

enum text_step {
    TEXT_GOES_ON,
    TEXT_ENDS,
    TEXT_UNREADABLE,
};

/* Adds the next four UTF-16 units of a string, with zeros after its end. */
__noinline int add_type_word(struct scratch *s, __u64 name)
{
    if (!s)
        return TEXT_UNREADABLE;
    __u64 address = name + (__u64)s->sample.key.type_words * 8;
    __u16 units[4] __attribute__((aligned(8)));
    bool whole = unwind_read(address, units, sizeof(units)), ended = false;
    for (__u64 i = 0; i < 4; i++) {
        if (ended)
            units[i] = 0;
        else if (!whole && !unwind_read(address + i * 2, &units[i], 2)) /* at a page's end */
            return TEXT_UNREADABLE;
        ended = units[i] == 0;
    }
    __u64 word;
    __builtin_memcpy(&word, units, sizeof(word));
    sample_add_word(s, word);
    s->sample.key.type_words++;
    return ended ? TEXT_ENDS : TEXT_GOES_ON;
}

/*
 * FireEtXplatGCAllocationTick_V4(amount32, kind, instance, amount, type, type_name,
 *                                heap_index, address, object_size)
 */
SEC("uprobe")
int on_allocation_tick(struct pt_regs *registers)
{
    struct scratch *s = sample_begin(EVENT_ALLOC);
    if (!s)
        return 0;
    __u64 amount = ARGUMENT(registers, 3), name = ARGUMENT(registers, 5), object_size = 0;
    s->sample.key.detail = ARGUMENT(registers, 1);
    s->sample.weights.bytes = amount;
    if (unwind_read(ARGUMENT_ADDRESS(registers, 8), &object_size, sizeof(object_size)) &&
        object_size)
        s->sample.weights.objects = (amount + object_size / 2) / object_size;
    else
        count(COUNTER_EVENT_READ);

    int step = TEXT_GOES_ON;
    for (int i = 0; i < MAX_TYPE_WORDS && step == TEXT_GOES_ON; i++)
        step = add_type_word(s, name);
    if (step == TEXT_GOES_ON)
        s->sample.key.flags |= SAMPLE_TYPE_CUT;
    if (step == TEXT_UNREADABLE) {
        count(COUNTER_EVENT_READ);
        s->word_count = s->sample.key.type_words = 0;
    }
    sample_finish(s);
    return 0;
}

/* Runs before the child does, so a descendant of the command is in scope from its first cycle. */
SEC("raw_tp/sched_process_fork")
int on_fork(struct bpf_raw_tracepoint_args *context)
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

SEC("raw_tp/sched_process_exec")
int on_exec(struct bpf_raw_tracepoint_args *context)
{
    __u32 pid = visible_pid((struct task_struct *)context->args[0]);
    bpf_map_delete_elem(&unwind_processes, &pid);
    return 0;
}
