/*
 * One step up from x86-64 code that Mono generated. Most of its methods keep no frame pointer and
 * may use rbp for anything, but they move the stack pointer only in their first instruction. They
 * start on 16-byte boundaries, so the nearest prologue before an address is that of its method.
 */
#pragma once

#include "bpf/unwind/x86_code.h"

enum {
    MONO_PAGE_STEP_SIZE = 11,
    MONO_MAX_PAGES = 16,
    MONO_BLOCKS_PER_GROUP = 32,
    MONO_MAX_GROUPS = 256, /* so a method may have 128 KiB of code */
    MONO_MAX_SAVES = 5, /* up to that of rbp: rax, rcx, rdx and rbx in a trampoline that throws */
};

/* A large frame is made a page at a time: "sub rsp, 4096; test [rsp], rsp". */
#define MONO_PAGE_STEP 0x4800001000ec8148
#define MONO_PAGE_TEST 0x24248548

enum mono_start {
    MONO_START_NONE,
    MONO_START_FOUND, /* at probe_pc */
    MONO_START_UNREADABLE,
};

/* The operand of "sub rsp, size"; or 0. Any other than a prologue's keeps rsp's alignment. */
UNWIND_INLINE __u64 mono_frame_size(__u64 code)
{
    __u64 size = (code & 0xffffff) == 0xec8348   ? code >> 24 & 0xff
                 : (code & 0xffffff) == 0xec8148 ? code >> 24 & 0xffffffff
                                                 : 0;
    return size % 16 == 8 ? size : 0;
}

/* "push rbp; mov rbp, rsp", which a trampoline into the JIT has after two other instructions. */
UNWIND_INLINE bool mono_sets_frame_pointer(__u64 code)
{
    return (code & 0xffffffff) == 0xec8b4855 || (code & 0xffffff00ffffffff) == 0x555b4100245c894c;
}

UNWIND_FUNCTION int mono_try_block(struct unwinder *u)
{
    __u64 code[2];
    if (!u || !unwind_read(u->probe_pc, code, sizeof(code)))
        return MONO_START_UNREADABLE;
    /* Around its call of a finally block, a method has "sub rsp, 8; call; add rsp, 8". */
    bool calls_finally =
        (code[0] & 0xffffffffff) == 0xe808ec8348 && (code[1] >> 8 & 0xffffffff) == 0x08c48348;
    if (mono_sets_frame_pointer(code[0]))
        return MONO_START_FOUND;
    if (code[0] == MONO_PAGE_STEP || (mono_frame_size(code[0]) && !calls_finally)) {
        __u32 before;
        if (!unwind_read(u->probe_pc - sizeof(before), &before, sizeof(before)) ||
            before != MONO_PAGE_TEST)
            return MONO_START_FOUND;
    }
    u->probe_pc -= METHOD_ALIGNMENT;
    return MONO_START_NONE;
}

UNWIND_FUNCTION int mono_try_group(struct unwinder *u)
{
    int start = MONO_START_NONE;
    for (int i = 0; i < MONO_BLOCKS_PER_GROUP && start == MONO_START_NONE; i++)
        start = mono_try_block(u);
    return start;
}

/* Leaves the start of the current method in probe_pc. */
UNWIND_FUNCTION int mono_find_start(struct unwinder *u)
{
    __u64 code[2];
    if (!u || !unwind_read(unwind_frame_address(u), code, sizeof(code)))
        code[0] = code[1] = 0;
    if (!u)
        return false;
    __u64 block = unwind_frame_address(u) / METHOD_ALIGNMENT, hash = unwind_hash(~u->pc, code);
    volatile __u64 *memo = unwind_memo(hash >> 48);
    __u64 remembered = memo ? *memo : 0;
    u->probe_pc = block * METHOD_ALIGNMENT;
    bool is_known = remembered >> 16 == (hash << 16) >> 16;
    if (is_known && (remembered & 0xffff) >= MONO_MAX_GROUPS * MONO_BLOCKS_PER_GROUP)
        return false;
    u->probe_pc -= is_known ? (remembered & 0xffff) * METHOD_ALIGNMENT : 0;

    int start = MONO_START_NONE;
    for (int i = 0; i < MONO_MAX_GROUPS && start == MONO_START_NONE; i++)
        start = mono_try_group(u);
    if (memo && start != MONO_START_UNREADABLE)
        *memo = hash << 16 | ((block - u->probe_pc / METHOD_ALIGNMENT) & 0xffff);
    return start == MONO_START_FOUND;
}

/* Passes a "mov [rsp + offset], register" at probe_pc. True while rbp's may still come. */
UNWIND_FUNCTION int mono_pass_save(struct unwinder *u)
{
    __u64 code;
    if (!u || u->probe_pc >= u->pc || !unwind_read(u->probe_pc, &code, sizeof(code)) ||
        (code & 0xff07ffff) != 0x24048948)
        return false;
    __u32 mode = code >> 22 & 3, saved = code >> 19 & 7;
    u->probe_pc += mode == 0 ? 4 : mode == 1 ? 5 : 8;
    if (saved == 5)
        unwind_read(u->sp + (mode == 0   ? 0
                             : mode == 1 ? code >> 32 & 0xff
                                         : code >> 32),
                    &u->bp, sizeof(u->bp));
    return saved < 5;
}

UNWIND_FUNCTION int mono_pass_page_step(struct unwinder *u)
{
    __u64 code;
    if (!u || !unwind_read(u->probe_pc, &code, sizeof(code)) || code != MONO_PAGE_STEP)
        return false;
    play_move(u, MONO_PAGE_STEP_SIZE, 4096);
    return true;
}

/* The CFA, with rbp made the caller's; or 0. */
UNWIND_INLINE __u64 mono_leave_method(struct unwinder *u)
{
    __u64 code;
    /* Only a prologue, an epilogue or a trampoline without a frame leaves the stack unaligned. */
    if (u->interrupted && u->sp % 16 == 8)
        return u->sp + 8;
    if (!mono_find_start(u) || !unwind_read(u->probe_pc, &code, sizeof(code)))
        return 0;
    if (mono_sets_frame_pointer(code)) {
        __u64 frame = u->pc == u->probe_pc + 1 ? u->sp : u->bp;
        return frame >= u->sp && unwind_read(frame, &u->bp, sizeof(u->bp)) ? frame + 16 : 0;
    }
    u->probe_sp = u->sp;
    for (int i = 0; i < MONO_MAX_PAGES && mono_pass_page_step(u); i++)
        continue;
    if (!unwind_read(u->probe_pc, &code, sizeof(code)) || !mono_frame_size(code))
        return 0;
    u->probe_pc += code & 0x200 ? 4 : 7;
    for (int i = 0; i < MONO_MAX_SAVES && mono_pass_save(u); i++)
        continue;
    return u->probe_sp + mono_frame_size(code) + 8;
}

UNWIND_FUNCTION int unwind_mono(struct unwinder *u)
{
    __u64 cfa = u ? mono_leave_method(u) : 0, pc;
    if (!u || !cfa)
        return UNWIND_LOST;
    if (!unwind_read(cfa - 8, &pc, sizeof(pc)))
        return UNWIND_UNREADABLE;
    return unwind_follows_call(pc) || (unwind_find_mapping(u, pc) && unwind_is_paged_out(pc))
               ? unwind_arrive(u, pc, cfa)
               : UNWIND_LOST;
}
