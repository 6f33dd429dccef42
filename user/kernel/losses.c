#include "kernel/losses.h"

static const char *const meanings[LOSS_COUNT] = {
    [COUNTER_RING_FULL] = "samples were lost: the buffer for new stacks was full; raise "
                          "--buffer-size or lower --frequency",
    [COUNTER_NO_SCRATCH] =
        "samples were lost: too many probes were preempted on one CPU; record fewer --events",
    [COUNTER_STACKS_FULL] = "samples were sent one by one, which costs more, because the stack map "
                            "was full; raise --max-stacks",
    [COUNTER_STACK_READ] = "stacks end in [truncated] because their memory could not be read: it "
                           "was swapped out, or the code has neither frame pointers nor .eh_frame",
    [COUNTER_EVENT_READ] = "events have no type or size: the memory that held it was not in RAM",
    [COUNTER_KERNEL_STACK] =
        "samples lack their kernel frames: the kernel could not walk its stack",
    [COUNTER_SCOPE_FULL] =
        "descendants of the command were not profiled: too many ran at once; use --cgroup",
    [COUNTER_SLEEPERS_FULL] =
        "off-CPU samples were lost: too many threads slept at once; raise --max-sleepers",
    [COUNTER_WAITS_UNSEEN] =
        "times off the CPU are missing: dotprof could not run at their end; a kernel before 6.16 "
        "needs kprobes for those that are not in a system call",
    [COUNTER_LONG_WAITS_PASSED] = "waits of 10 ms or more were passed over, and others stand for "
                                  "them: there were too many for --max-overhead; raise it",
    [COUNTER_FAULT_STACKS] = "sampled pages have only [truncated] as their stack: they came too "
                             "fast for --max-overhead; raise it",
    [LOSS_TASK_EVENTS] =
        "reports of new processes and mappings were lost, so short-lived processes may lack "
        "names; give dotprof more CPU time",
    [LOSS_MEMORY] = "samples were lost: dotprof ran out of memory; shorten --duration",
    [LOSS_WAITS] =
        "waits are counted only in part: records were lost while they lasted; raise --buffer-size",
};

const char *loss_name(int kind)
{
    static const char *const names[LOSS_COUNT] = {
        [COUNTER_RING_FULL] = "ring_full",
        [COUNTER_NO_SCRATCH] = "no_scratch",
        [COUNTER_STACKS_FULL] = "stacks_full",
        [COUNTER_STACK_READ] = "stack_read",
        [COUNTER_EVENT_READ] = "event_read",
        [COUNTER_KERNEL_STACK] = "kernel_stack",
        [COUNTER_SCOPE_FULL] = "scope_full",
        [COUNTER_SLEEPERS_FULL] = "sleepers_full",
        [COUNTER_WAITS_UNSEEN] = "waits_unseen",
        [COUNTER_LONG_WAITS_PASSED] = "long_waits_sampled",
        [COUNTER_FAULT_STACKS] = "fault_stacks",
        [LOSS_TASK_EVENTS] = "changes",
        [LOSS_MEMORY] = "memory",
        [LOSS_WAITS] = "waits",
    };
    return names[kind];
}

void losses_note(const struct losses *before, const struct losses *now, struct notes *notes)
{
    for (int i = 0; i < LOSS_COUNT; i++)
        if (now->counts[i] != before->counts[i])
            note(notes, NOTE_LOSS, "%llu %s",
                 (unsigned long long)(now->counts[i] - before->counts[i]), meanings[i]);
}
