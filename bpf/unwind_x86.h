/* One step up an x86-64 stack: by table where a file has .eh_frame, by its code elsewhere. */
#pragma once

#include "bpf/unwind_mono.h"
#include "bpf/unwind_native_aot.h"

enum {
    OSR_SEARCH_WORDS = 128,
    SAVED_REGISTERS = 5, /* beside the frame pointer */
    /* Offsets in ucontext_t. */
    CONTEXT_BP = 120,
    CONTEXT_SP = 160,
    CONTEXT_IP = 168,
};

/* Moves to the caller, whose stack pointer is cfa. */
UNWIND_INLINE int unwind_return(struct unwinder *u, __u64 cfa)
{
    __u64 pc;
    if (cfa <= u->sp)
        return UNWIND_LOST;
    return unwind_read(cfa - 8, &pc, sizeof(pc)) ? unwind_arrive(u, pc, cfa) : UNWIND_UNREADABLE;
}

/* The same, from a frame that has the caller's frame pointer just below the return address. */
UNWIND_INLINE int unwind_leave(struct unwinder *u, __u64 cfa)
{
    __u64 saved[2];
    if (cfa <= u->sp)
        return UNWIND_LOST;
    if (!unwind_read(cfa - sizeof(saved), saved, sizeof(saved)))
        return UNWIND_UNREADABLE;
    u->bp = saved[0];
    return unwind_arrive(u, saved[1], cfa);
}

/*
 * If pc follows the runtime's on-stack replacement (OSR) check, how far below its frame
 * pointer the method keeps the check's counter; otherwise 0. The check ends in:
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

/* Whether a frame of u->bp's callee starts at an address. */
UNWIND_FUNCTION int unwind_is_frame(struct unwinder *u, __u64 address)
{
    __u64 frame[2];
    return u && unwind_read(address, frame, sizeof(frame)) && frame[0] == u->bp &&
           unwind_follows_call(frame[1]);
}

/*
 * An OSR method runs on top of the frame of the code that it replaced. It saves its caller's frame
 * pointer, but has a stale return address: the true one is at the far end of that older frame.
 */
UNWIND_FUNCTION int unwind_replaced_frame(struct unwinder *u)
{
    int depth = unwind_patchpoint_depth(u);
    if (!u || depth <= 0)
        return UNWIND_GOES_ON;
    u->probe_sp = (u->sp + (__u64)depth) & ~7ULL;
    for (int i = 0; i < OSR_SEARCH_WORDS && u->probe_sp < u->bp; i++) {
        if (unwind_is_frame(u, u->probe_sp))
            return unwind_return(u, u->probe_sp + 16);
        u->probe_sp += 8;
    }
    return UNWIND_GOES_ON;
}

/*
 * To stop a thread, the GC replaces a managed return address by the start of one of its own
 * functions, and keeps the true one where we cannot see it. That frame is left without a name.
 */
UNWIND_FUNCTION int unwind_check_hijack(struct unwinder *u)
{
    if (u && unwind_find_mapping(u, u->pc) && u->mapping.is_runtime &&
        !unwind_follows_call(u->pc) && !unwind_is_paged_out(u->pc))
        u->pc = HIJACKED_ADDRESS + 1;
    return UNWIND_GOES_ON;
}

/* The CFA of a function that has no frame pointer at this instruction, or 0. */
UNWIND_INLINE __u64 unwind_frameless_cfa(struct unwinder *u)
{
    __u64 cfa = u->sp + (__u64)(__u32)unwind_frame_words(u) * 8, pc;
    return cfa != u->sp && cfa % 16 == 0 && unwind_read(cfa - 8, &pc, sizeof(pc)) &&
                   (unwind_follows_call(pc) ||
                    (unwind_find_mapping(u, pc) && u->mapping.is_runtime))
               ? cfa
               : 0;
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

UNWIND_INLINE int unwind_without_row(struct unwinder *u, int in_known_file)
{
    if (u->process.is_mono && (!in_known_file || !u->mapping.row_count)) /* JIT, or an AOT image */
        return unwind_mono(u);
    __u64 cfa = u->interrupted || !in_known_file ? unwind_frameless_cfa(u) : 0;
    if (!cfa) {
        /* The loader's entry point has no table entry, and neither have Go's. */
        if (u->sp == u->start_stack || (u->bp == 0 && in_known_file && !u->interrupted))
            return UNWIND_COMPLETE;
        __u32 words = u->interrupted && u->bp < u->sp ? (__u32)unwind_epilogue_words(u) : 0;
        if (words)
            u->bp = u->sp + (__u64)words * 8 - 16;
        if (u->bp < u->sp || u->bp % 8 != 0)
            return UNWIND_LOST;
    }
    int result = cfa ? unwind_return(u, cfa) : unwind_leave(u, u->bp + 16);
    if (result != UNWIND_GOES_ON || in_known_file)
        return result;
    result = unwind_replaced_frame(u);
    return result == UNWIND_GOES_ON ? unwind_check_hijack(u) : result;
}

/*
 * A hijacked method returns into the runtime's trampoline, whose table entry wrongly assumes a
 * call. So its CFA is a word too high, and the return address is filled in only later.
 */
UNWIND_FUNCTION int unwind_trampoline(struct unwinder *u, __u64 cfa)
{
    __u64 top[2];
    if (!u || !unwind_read(cfa - sizeof(top), top, sizeof(top)))
        return UNWIND_UNREADABLE;
    if (cfa - 8 > u->sp && unwind_follows_call(top[0]))
        return unwind_arrive(u, top[0], cfa - 8);
    if (unwind_follows_call(top[1])) /* some helpers really are called with the stack misaligned */
        return unwind_return(u, cfa);
    unwind_arrive(u, HIJACKED_ADDRESS + 1, cfa - 8);
    return UNWIND_GOES_ON;
}

UNWIND_FUNCTION int follow_row(struct unwinder *u)
{
    if (!u)
        return UNWIND_LOST;
    struct unwind_row row = u->row;
    if (row.kind == UNWIND_OUTERMOST)
        return UNWIND_COMPLETE;
    if (row.kind == UNWIND_SIGNAL_FRAME)
        return unwind_resume(u, u->sp + CONTEXT_IP, u->sp + CONTEXT_SP, u->sp + CONTEXT_BP);
    if (row.kind == UNWIND_PLT) /* an entry's push ends at its byte 11 */
        return unwind_return(u, u->sp + (u->pc % 16 >= 11 ? 16 : 8));

    __u64 cfa = (__u64)((__s64)row.offset * 8);
    if (row.base == REGISTER_SP)
        cfa += u->sp;
    else if (row.base == REGISTER_BP)
        cfa += u->bp;
    else if (u->depth == 0)
        cfa += u->registers[row.base % REGISTER_COUNT];
    else
        return UNWIND_LOST;
    if (row.kind == UNWIND_UNSUPPORTED)
        return UNWIND_LOST;
    if (row.kind != UNWIND_REGISTER && !unwind_read(cfa, &cfa, sizeof(cfa)))
        return UNWIND_UNREADABLE;
    if (row.kind == UNWIND_SAVED_SP)
        cfa += 8;

    if (row.bp_slot == 2 && cfa % 16 == 0)
        return unwind_leave(u, cfa);
    __u64 saved_bp = row.bp_slot == BP_AT_BP ? u->bp : cfa - (__u64)row.bp_slot * 8;
    if (row.bp_slot != BP_UNCHANGED && !unwind_read(saved_bp, &u->bp, sizeof(u->bp)))
        return UNWIND_UNREADABLE;
    return u->mapping.is_runtime && cfa % 16 ? unwind_trampoline(u, cfa) : unwind_return(u, cfa);
}

UNWIND_INLINE int unwind_by_row(struct unwinder *u)
{
    if (!u->mapping.is_native_aot)
        return follow_row(u);
    int result = u->interrupted && unwind_epilogue(u) ? UNWIND_GOES_ON : follow_row(u);
    return result == UNWIND_GOES_ON && !u->interrupted ? unwind_check_hijack(u) : result;
}
