/* Chooses the page faults that are sent: those of sampled pages, and those that may fill a chunk.
 */
#pragma once

#include "bpf/abi/pages.h"
#include "bpf/sample.h"

#define FAULT_DEBT 4000000000ULL /* how far ahead of the clock a CPU may spend its share */
#define LONGEST_FAULT 100000ULL  /* a longer one was interrupted */

/* When each CPU's debt is paid. */
struct {
    __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, __u64);
} fault_debts SEC(".maps");

/* BPF reads no page that would need a fault. */
static __always_inline bool is_resident(__u64 page)
{
    char byte;
    return unwind_read(page << settings.page_shift, &byte, sizeof(byte));
}

static __always_inline bool is_first_in_chunk(__u64 page)
{
    __u64 first = page / CHUNK_PAGES * CHUNK_GROUPS;
    if ((page + 1) % CHUNK_PAGES && is_resident(page + 1))
        return false;
    for (__u64 i = 0; i < CHUNK_GROUPS; i++)
        if (is_resident(sampled_page_of(first + i)))
            return false;
    return true;
}

/* STEP_WHOLE if it is passed over. A page that is there already is only being copied. */
__noinline int choose_fault(__u64 page, __u32 may_be_first)
{
    if (may_be_first && is_first_in_chunk(page))
        return STEP_CHUNK;
    return sampled_page_of(page / GROUP_PAGES) == page && !is_resident(page) ? STEP_PAGE
                                                                             : STEP_WHOLE;
}

static __always_inline void send_fault(__u32 pid, __u64 page)
{
    /* Memory is mostly touched in order, and then this one read settles it. */
    bool has_neighbour = page % CHUNK_PAGES && is_resident(page - 1);
    if (has_neighbour && sampled_page_of(page / GROUP_PAGES) != page)
        return;
    __u32 only = 0;
    __u64 *paid_at = bpf_map_lookup_elem(&fault_debts, &only), start = bpf_ktime_get_ns();
    if (!paid_at)
        return;
    __u64 debt = *paid_at > start ? *paid_at - start : 0;
    __u32 step = choose_fault(page, !has_neighbour && debt < FAULT_DEBT / 2);
    struct scratch *s = step == STEP_WHOLE ? NULL : sample_begin(EVENT_NATIVE, pid);
    if (s) {
        s->sample.key.step = step;
        s->sample.weights.place = page;
        if (debt > FAULT_DEBT)
            count(COUNTER_FAULT_STACKS);
        else
            sample_add_user_stack(s);
        sample_send(s);
        sample_end(s);
    }
    __u64 cost = bpf_ktime_get_ns() - start;
    if (debt <= FAULT_DEBT)
        *paid_at =
            start + debt + (cost < LONGEST_FAULT ? cost : LONGEST_FAULT) * settings.time_per_cost;
}
