/*
 * Chooses the waits whose stacks are walked. Each CPU has a threshold, which rises as walks use up
 * its share of --max-overhead. A shorter wait is taken with a chance in proportion to its length,
 * and then stands for the threshold. So sums are not biased.
 */
#pragma once

#include "bpf/sample.h"

/* In nanoseconds. A debt is how far ahead of the clock a CPU has spent its share. */
#define FREE_DEBT 100000000ULL
#define DEBT_PER_DOUBLING 20000000ULL
#define DEBT_FOR_LONG_WAITS 4000000000ULL
#define LONGEST_WALK 100000ULL /* a longer one was interrupted */

enum {
    LOWEST_THRESHOLD = EXACT_WAIT >> 10,
    SHORT_DOUBLINGS = 13,
    LONG_DOUBLINGS = 10,
    LEAST_TIME_PER_COST = 20,
};

/* When each CPU's debt is paid. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} walk_debts SEC(".maps");

static __always_inline __u64 *walks_paid_at(void)
{
    __u32 only = 0;
    return bpf_map_lookup_elem(&walk_debts, &only);
}

static __always_inline __u64 doublings(__u64 debt, __u64 free, __u64 most)
{
    __u64 count = debt > free ? (debt - free) / DEBT_PER_DOUBLING : 0;
    return count < most ? count : most;
}

/* The time that a wait stands for; 0 if it is passed over. */
static __always_inline __u64 weigh_wait(__u64 length, __u64 now)
{
    const __u64 *paid_at = walks_paid_at();
    __u64 debt = paid_at && *paid_at > now ? *paid_at - now : 0;
    __u64 threshold = length >= EXACT_WAIT
                          ? EXACT_WAIT
                          : (__u64)LOWEST_THRESHOLD << doublings(debt, FREE_DEBT, SHORT_DOUBLINGS);
    threshold <<= doublings(debt, DEBT_FOR_LONG_WAITS, LONG_DOUBLINGS);
    if (debt < FREE_DEBT || length >= threshold)
        return length;
    if (((__u64)bpf_get_prandom_u32() << 32 | bpf_get_prandom_u32()) % threshold < length)
        return threshold;
    if (length >= EXACT_WAIT)
        count(COUNTER_LONG_WAITS_PASSED);
    return 0;
}

/* Keeps the proportions of its parts. */
static __always_inline void scale_wait(struct sample_record *sample, __u64 length, __u64 weight)
{
    sample->key.flags |= SAMPLE_ESTIMATED;
    for (int part = 0; part < WAIT_PARTS; part++)
        sample->weights.times[part] = ((sample->weights.times[part] << 16) / length * weight) >> 16;
}

/*
 * Short waits get half of the share, and are sampled even where there is no limit. It is global, or
 * the verifier would check the walk before it for each kind of wait.
 */
__noinline int charge_walk(__u64 length, __u64 start)
{
    __u64 *paid_at = walks_paid_at(), now = bpf_ktime_get_ns(), factor = settings.time_per_cost;
    __u64 cost = now - start < LONGEST_WALK ? now - start : LONGEST_WALK;
    if (length < EXACT_WAIT)
        factor = 2 * (factor > LEAST_TIME_PER_COST ? factor : LEAST_TIME_PER_COST);
    if (paid_at)
        *paid_at = (*paid_at > now ? *paid_at : now) + cost * factor;
    return 0;
}
