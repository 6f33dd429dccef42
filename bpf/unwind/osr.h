/*
 * On-stack replacement (OSR) on x86-64. An OSR method runs on top of the frame of the Tier-0 code
 * that it replaced. It saves its caller's frame pointer, but the word above that is not its return
 * address: the true one is at the far end of the older frame.
 */
#pragma once

#include "bpf/unwind/x86_code.h"

enum {
    OSR_SEARCH_WORDS = 128,
    SAVED_REGISTERS = 5, /* not counting the frame pointer */
    OSR_ENTRY_SIZE = 6,
    STACK_PROBE_SIZE = 16,
};

/* push rax; mov rax, [rbp]; push rax. The first push leaves this address in the return slot. */
#define OSR_ENTRY_CODE 0x5000458b4850

/*
 * Until its entry has run, an OSR method has the older frame's pointer. Up to .NET 10 the entry
 * lacks the first push.
 */
UNWIND_FUNCTION int osr_is_entering(struct unwinder *u)
{
    const __u64 later_part = OSR_ENTRY_CODE >> 8;
    __u64 here, before;
    return u && unwind_read(u->pc, &here, sizeof(here)) &&
           (here << 16 >> 16 == OSR_ENTRY_CODE || here << 24 >> 24 == later_part ||
            (unwind_read(u->pc - 4, &before, sizeof(before)) && before << 24 >> 24 == later_part));
}

/*
 * If pc follows the Tier-0 code's check for replacement, how far below its frame pointer the
 * method keeps the check's counter; otherwise 0. Up to .NET 10, the check ends in:
 *   jg done; lea rdi, [rbp - counter]; mov esi, il_offset; call patchpoint; done:
 */
UNWIND_FUNCTION int unwind_patchpoint_depth(struct unwinder *u)
{
    if (!u)
        return 0;
    /* The next step wants the bytes after pc, which may be on a page that cannot be read. */
    __u64 before = CODE_WORDS_BEFORE * sizeof(__u64);
    u->code_at = unwind_read(u->pc - before, u->code, sizeof(u->code)) ? u->pc : 0;
    if (!u->code_at && !unwind_read(u->pc - before, u->code, before))
        return 0;
#pragma GCC unroll 8
    for (int shape = 0; shape < 8; shape++) {
        /* Each of the three instructions has a short and a long form. */
        int lea = shape & 1 ? 7 : 4, mov = shape & 2 ? 5 : 2, call = shape & 4 ? 6 : 5;
        const __u8 *at = (const __u8 *)u->code + before - lea - mov - call;
        if (at[-2] != 0x7f || at[-1] != lea + mov + call || at[0] != 0x48 || at[1] != 0x8d ||
            at[2] != (shape & 1 ? 0xbd : 0x7d) || at[lea] != (shape & 2 ? 0xbe : 0x33))
            continue;
        return shape & 1 ? 0x1000000 - (at[3] | at[4] << 8 | at[5] << 16) : 0x100 - at[3];
    }
    return 0;
}

/*
 * Whether a frame of u->bp's callee starts at an address. The stack probe in a large frame's
 * prologue leaves one that looks the same, but returns to "mov rsp, r11".
 */
UNWIND_FUNCTION int unwind_is_frame(struct unwinder *u, __u64 address)
{
    __u64 frame[2];
    __u32 next;
    return u && unwind_read(address, frame, sizeof(frame)) && frame[0] == u->bp &&
           unwind_follows_call(frame[1]) &&
           !(unwind_read(frame[1], &next, sizeof(next)) && (next & 0xffffff) == MOV_SP_R11);
}

/* The size of the instructions at an address that make room for locals, or 0. */
UNWIND_INLINE __u64 osr_allocation_size(__u64 code)
{
    return (code & 0xff) == 0x50            ? 1 /* push rax */
           : (code & 0xffffff) == 0xec8348  ? 4 /* sub rsp, n */
           : (code & 0xffffff) == 0xec8148  ? 7 /* the same, long */
           : (code & 0xffffffff) == LEA_R11 ? STACK_PROBE_SIZE
                                            : 0;
}

/*
 * With pc at an OSR method's entry. The first register that it saves goes just below the older
 * frame's saved rbp, so that store tells where the frame ends. Sets probe_sp there.
 */
UNWIND_FUNCTION int osr_frame_by_prologue(struct unwinder *u)
{
    __u64 code;
    if (!u || !unwind_read(u->pc + OSR_ENTRY_SIZE, &code, sizeof(code)) ||
        !unwind_read(u->pc + OSR_ENTRY_SIZE + osr_allocation_size(code), &code, sizeof(code)) ||
        (code & 0xff07fffb) != 0x24048948) /* mov [rsp + n], register */
        return false;
    u->probe_sp = u->callee_sp + (code & 0x800000 ? code >> 32 : code >> 32 & 0x7f) + 8;
    return unwind_is_frame(u, u->probe_sp);
}

/* How many registers the code at an address pops before it pops rbp; -1 if it does not. */
UNWIND_FUNCTION int osr_count_pops(__u64 address)
{
    __u16 code;
    for (int pops = 0; pops <= SAVED_REGISTERS && unwind_read(address, &code, sizeof(code));
         pops++) {
        if ((code & 0xff) == 0x5d)
            return pops;
        if ((code & 0xff) != 0x5b && (code & 0xfcff) != 0x5c41) /* rbx, or r12 to r15 */
            break;
        address += (code & 0xff) == 0x5b ? 1 : 2;
    }
    return -1;
}

/* Whether "add rsp, n" and pops at an address lead to a frame. Sets probe_sp there. */
UNWIND_INLINE bool osr_is_epilogue(struct unwinder *u, __u64 address)
{
    __u64 code;
    if (!unwind_read(address, &code, sizeof(code)))
        return false;
    bool is_short = code & 0x200;
    int pops = osr_count_pops(address + (is_short ? 4 : 7));
    u->probe_sp = u->callee_sp + (code >> 24 & (is_short ? 0x7f : 0x7fffffff)) + (__u64)pops * 8;
    return pops >= 0 && unwind_is_frame(u, u->probe_sp);
}

/* The same for any of the eight bytes from an address. */
UNWIND_FUNCTION int osr_has_epilogue(struct unwinder *u, __u64 address)
{
    __u64 code[2];
    if (!u || !unwind_read(address, code, sizeof(code)))
        return false;
    for (int i = 0; i < 8; i++) {
        if ((code[0] & 0xfffdff) == 0xc48148 && osr_is_epilogue(u, address + (__u64)i))
            return true;
        code[0] = code[0] >> 8 | code[1] << 56;
        code[1] >>= 8;
    }
    return false;
}

/* The epilogue drops both frames at once. A method that saves no register is small. */
UNWIND_FUNCTION int osr_frame_by_epilogue(struct unwinder *u)
{
    for (__u64 word = 0; u && word < OSR_SEARCH_WORDS; word++)
        if (osr_has_epilogue(u, u->callee_pc + word * 8))
            return true;
    return false;
}

/* Moves probe_sp up to the next thing that looks like a frame. */
UNWIND_FUNCTION int osr_frame_by_search(struct unwinder *u)
{
    for (int i = 0; u && i < OSR_SEARCH_WORDS && u->probe_sp < u->bp; i++) {
        if (unwind_is_frame(u, u->probe_sp))
            return true;
        u->probe_sp += 8;
    }
    return false;
}

/* The older frame may hold what is left of earlier calls, so one of several matches is no proof. */
UNWIND_INLINE bool osr_frame_by_only_match(struct unwinder *u)
{
    u->probe_sp = u->sp;
    if (!osr_frame_by_search(u))
        return false;
    __u64 first = u->probe_sp;
    u->probe_sp = first + 16;
    bool is_alone = !osr_frame_by_search(u);
    u->probe_sp = first;
    return is_alone;
}

/* Just after a step: if that was out of an OSR method, moves on to its true caller. */
UNWIND_FUNCTION int unwind_replaced_frame(struct unwinder *u)
{
    int depth = unwind_patchpoint_depth(u);
    if (!u)
        return UNWIND_LOST;
    bool is_found;
    if (depth > 0) {
        u->probe_sp = (u->sp + (__u64)depth) & ~7ULL;
        is_found = osr_frame_by_search(u) || osr_frame_by_epilogue(u);
    } else if (u->code_at && u->code[CODE_WORDS_BEFORE] << 16 >> 16 == OSR_ENTRY_CODE) {
        is_found =
            osr_frame_by_prologue(u) || osr_frame_by_epilogue(u) || osr_frame_by_only_match(u);
    } else {
        return UNWIND_GOES_ON;
    }
    return is_found ? unwind_return(u, u->probe_sp + 16) : UNWIND_LOST;
}

/*
 * An OSR method's epilogue drops both frames, and so passes its own frame pointer. If only pops are
 * left of one, how many words above the stack pointer the CFA is; otherwise 0.
 */
UNWIND_FUNCTION int unwind_epilogue_words(struct unwinder *u)
{
    if (!u)
        return 0;
    __u64 code = u->code[CODE_WORDS_BEFORE], more = u->code[CODE_WORDS_BEFORE + 1];
    for (int pops = 0; pops <= SAVED_REGISTERS; pops++) {
        if ((code & 0xffff) == 0xc35d) /* pop rbp; ret */
            return pops + 2;
        __u32 bits = (code & 0xff) == 0x5b ? 8 : (code & 0xfcff) == 0x5c41 ? 16 : 0;
        if (!bits) /* neither rbx nor r12 to r15 */
            break;
        code = code >> bits | more << (64 - bits);
        more >>= bits;
    }
    return 0;
}
