#include "capture/losses.h"

static const char *const meanings[COUNTER_COUNT] = {
    [COUNTER_RING_FULL] = "samples were lost: the buffer for new stacks was full; raise "
                          "--buffer-size or lower --frequency",
    [COUNTER_NO_SCRATCH] =
        "samples were lost: too many probes were preempted on one CPU; record fewer --events",
    [COUNTER_STACKS_FULL] = "samples found the stack map full and were sent one by one, which "
                            "costs more; raise --max-stacks",
    [COUNTER_STACK_READ] = "stacks end in [truncated] because their memory could not be read: it "
                           "was swapped out, or the code has neither frame pointers nor .eh_frame",
    [COUNTER_EVENT_READ] = "allocation samples lack their type or object count: the memory that "
                           "held it was not resident",
    [COUNTER_KERNEL_STACK] =
        "samples lack their kernel frames: the kernel could not walk its stack",
    [COUNTER_SCOPE_FULL] =
        "descendants of the command were not profiled: too many ran at once; use --cgroup",
};

static void note_count(struct notes *notes, unsigned long long count, const char *meaning)
{
    if (count)
        note(notes, "%llu %s", count, meaning);
}

void losses_note(const __u64 counters[COUNTER_COUNT], uint64_t lost_changes,
                 uint64_t dropped_samples, struct notes *notes)
{
    for (int i = 0; i < COUNTER_COUNT; i++)
        note_count(notes, counters[i], meanings[i]);
    note_count(notes, lost_changes,
               "reports of new processes and mappings were lost, so short-lived processes may lack "
               "names; give dotprof more CPU time");
    note_count(notes, dropped_samples,
               "samples were lost: dotprof ran out of memory; shorten --duration");
}
