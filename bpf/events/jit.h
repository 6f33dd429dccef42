/*
 * Tells which method the JIT is compiling. A probe on the JIT's entry learns where its caller keeps
 * that, and each sample reads it from its own stack. So nothing outlives a compilation.
 */
#pragma once

#include "bpf/sample.h"

enum {
    MAX_COMPILING_PROCESSES = 1024,
    MAX_JIT_FRAMES = 192,
    LONGEST_DISTANCE = 1 << 16,
};

#define CODE_ADDRESS_MASK 0xffffffffffff /* arm64 may sign a return address */

struct jit_caller {
    __u64 start_stack; /* tells the programs that had one pid apart */
    __u64 return_address;
    __s64 distance; /* from its frame pointer to the method's handle; 0 if that is not fixed */
};

struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, MAX_COMPILING_PROCESSES);
    __type(key, __u32);
    __type(value, struct jit_caller);
} jit_callers SEC(".maps");

static __always_inline void learn_jit_caller(const struct scratch *s)
{
    const struct pt_regs *r = &s->entry;
#ifdef __TARGET_ARCH_arm64
    __u64 return_address = r->regs[30], frame = r->regs[29];
#else
    __u64 return_address = read_word(r->sp), frame = r->bp;
#endif
    __u32 pid = s->sample.key.pid;
    struct jit_caller seen = {s->sample.key.start_stack, return_address & CODE_ADDRESS_MASK,
                              (__s64)(ARGUMENT(r, 2) - frame)};
    struct jit_caller *known = bpf_map_lookup_elem(&jit_callers, &pid);
    if (seen.distance > LONGEST_DISTANCE || seen.distance < -LONGEST_DISTANCE)
        seen.distance = 0;
    if (!known || known->start_stack != seen.start_stack ||
        known->return_address != seen.return_address)
        bpf_map_update_elem(&jit_callers, &pid, &seen, BPF_ANY);
    else if (known->distance != seen.distance)
        known->distance = 0;
}

/* Sets the key's type_handle to the method, if the thread is inside the JIT. */
__noinline int find_compiled_method(struct scratch *s)
{
    if (!s)
        return false;
    __u32 pid = s->sample.key.pid;
    const struct jit_caller *known = bpf_map_lookup_elem(&jit_callers, &pid);
    if (!known)
        return false;
    struct jit_caller caller = *known;
    if (!caller.distance || caller.start_stack != s->sample.key.start_stack ||
        load_user_registers(s) != USER_MODE_64_BIT)
        return false;
    __u64 frame = s->unwinder.bp, lowest = s->unwinder.sp;
    for (int i = 0; i < MAX_JIT_FRAMES; i++) {
        __u64 record[2]; /* the caller's frame pointer, and the return address */
        if (frame < lowest || !unwind_read(frame, record, sizeof(record)))
            return false;
        if ((record[1] & CODE_ADDRESS_MASK) == caller.return_address) {
            s->sample.key.type_handle = read_word(record[0] + caller.distance);
            return true;
        }
        lowest = frame + sizeof(record);
        frame = record[0];
    }
    return false;
}
