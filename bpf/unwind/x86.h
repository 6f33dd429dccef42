/* One step up an x86-64 stack: by table where a file has .eh_frame, by its code elsewhere. */
#pragma once

#include "bpf/unwind/mono.h"
#include "bpf/unwind/native_aot.h"
#include "bpf/unwind/osr.h"

enum {
    /* Offsets in ucontext_t. */
    CONTEXT_BP = 120,
    CONTEXT_SP = 160,
    CONTEXT_IP = 168,

    BREAKPOINT_CODE = 0xcc,
    CLONE_REACH = 7, /* from the syscall to the last jump before a new thread's own code */
};

#define SIGNAL_RETURN_CODE 0x0f0000000fc0c748 /* mov rax, 15; and the start of syscall */

/* Moves to the caller of a frame that has its frame pointer just below the return address. */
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
 * To stop a thread, the GC replaces a managed return address by the start of one of its own
 * functions, and keeps the true one where we cannot see it. That frame is left without a name.
 */
UNWIND_FUNCTION int unwind_check_hijack(struct unwinder *u)
{
    if (u && unwind_find_mapping(u, u->pc) && u->mapping.hijacks && !unwind_follows_call(u->pc) &&
        !unwind_is_paged_out(u->pc))
        u->pc = HIJACKED_ADDRESS + 1;
    return UNWIND_GOES_ON;
}

/* The CFA of a function that has no frame pointer at this instruction, or 0. */
UNWIND_INLINE __u64 unwind_frameless_cfa(struct unwinder *u)
{
    __u32 words = (__u32)unwind_frame_words(u);
    __u64 cfa = u->sp + (__u64)(words & MAX_FRAME_WORDS) * 8, pc;
    if (cfa != u->sp && u->interrupted && osr_is_entering(u))
        return 0;
    /* A method that calls only the write barrier does not align the stack for it. */
    bool is_plausible = cfa % 16 == 0 || (u->interrupted && words == (FRAME_ENDS_IN_RETURN | 1));
    return cfa != u->sp && is_plausible && unwind_read(cfa - 8, &pc, sizeof(pc)) &&
                   (unwind_follows_call(pc) || (unwind_find_mapping(u, pc) && u->mapping.hijacks))
               ? cfa
               : 0;
}

/*
 * A new thread starts just after its parent's clone call, with rax 0 and an empty stack.
 *   glibc: syscall; test rax, rax; jl error; jz start; ret; start: xor ebp, ebp
 *   musl:  syscall; test eax, eax; jnz done; xor ebp, ebp
 */
UNWIND_FUNCTION int unwind_is_new_thread(struct unwinder *u)
{
    __u64 code[2];
    if (!u || u->depth || u->registers[0] || !unwind_read(u->pc - CLONE_REACH, code, sizeof(code)))
        return false;
    for (int back = CLONE_REACH; back >= 2; back--) {
        if (((code[0] & 0xff00ffffffffffff) == 0x74007cc08548050f &&
             (code[1] & 0xffffff) == 0x31c301) ||
            (code[0] & 0xffff00ffffffffff) == 0xed310075c085050f)
            return true;
        code[0] = code[0] >> 8 | code[1] << 56;
        code[1] >>= 8;
    }
    return false;
}

/* After a step, which had this CFA if it used no frame pointer. A prologue has not set that yet. */
UNWIND_INLINE int unwind_past_osr(struct unwinder *u, __u64 cfa)
{
    bool was_in_prologue = cfa > u->callee_sp + 8 && unwind_patchpoint_depth(u) > 0;
    return was_in_prologue ? unwind_leave(u, u->bp + 16) : unwind_replaced_frame(u);
}

UNWIND_INLINE int unwind_without_row(struct unwinder *u, int in_known_file)
{
    if (in_known_file && unwind_is_new_thread(u))
        return UNWIND_COMPLETE;
    if (u->process.has_frameless_jit &&
        (!in_known_file || !u->mapping.row_count)) /* JIT, or an AOT image */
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
    u->callee_pc = u->pc;
    u->callee_sp = u->sp;
    int result = cfa ? unwind_return(u, cfa) : unwind_leave(u, u->bp + 16);
    if (result != UNWIND_GOES_ON || in_known_file)
        return result;
    result = unwind_past_osr(u, cfa);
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

/*
 * For a return address that is not where a call puts it. vfork keeps its own in a register. One
 * that is lower in the frame is the instruction that faulted: the runtime makes up such a frame
 * below the red zone, to handle SIGSEGV on the thread's own stack.
 */
UNWIND_FUNCTION int unwind_moved_return(struct unwinder *u, __u64 cfa)
{
    if (!u || cfa < u->sp)
        return UNWIND_LOST;
    __u64 slot = u->row.return_slot, pc;
    if (slot >= RETURN_IN_REGISTER)
        return u->depth ? UNWIND_LOST : unwind_arrive(u, u->registers[slot % REGISTER_COUNT], cfa);
    if (!unwind_read(cfa - slot * 8, &pc, sizeof(pc)))
        return UNWIND_UNREADABLE;
    int result = unwind_arrive(u, pc, cfa);
    u->interrupted = u->mapping.hijacks || !unwind_follows_call(pc);
    return result;
}

/*
 * A uprobe's breakpoint mostly replaces a function's "push rbp". In the trap, pc is past it before
 * the kernel has done the push, and later sp moves before pc does. Either way the row gives a
 * misaligned CFA. Returns the true one, or 0 if this is no such case.
 */
UNWIND_INLINE __u64 unwind_cfa_in_probe(const struct unwinder *u)
{
    __u8 code;
    __u64 top, words = (__u64)u->row.offset;
    if (!u->interrupted || u->row.kind != UNWIND_REGISTER || u->row.base != REGISTER_SP ||
        (words != 1 && words != 2) || (u->sp + words * 8) % 16 == 0 ||
        !unwind_read(u->pc + 1 - words, &code, sizeof(code)) || code != BREAKPOINT_CODE)
        return 0;
    if (words == 2)
        return u->sp + 8;
    return unwind_read(u->sp, &top, sizeof(top)) && top == u->bp ? u->sp + 16 : 0;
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
    __u64 cfa = unwind_cfa_in_probe(u);
    if (cfa)
        return unwind_return(u, cfa);

    cfa = (__u64)((__s64)row.offset * 8);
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

    if (row.bp_slot == 2 && row.return_slot == 1 && cfa % 16 == 0)
        return unwind_leave(u, cfa);
    __u64 saved_bp = row.bp_slot == BP_AT_BP ? u->bp : cfa - (__u64)row.bp_slot * 8;
    if (row.bp_slot != BP_UNCHANGED && !unwind_read(saved_bp, &u->bp, sizeof(u->bp)))
        return UNWIND_UNREADABLE;
    if (row.return_slot != 1)
        return unwind_moved_return(u, cfa);
    return u->mapping.hijacks && cfa % 16 ? unwind_trampoline(u, cfa) : unwind_return(u, cfa);
}

/* After a step by a derived row, which is trusted only if it leads to a call or to a signal. */
UNWIND_FUNCTION int unwind_check_caller(struct unwinder *u)
{
    __u64 code;
    return u && (unwind_follows_call(u->pc) ||
                 (unwind_read(u->pc, &code, sizeof(code)) && code == SIGNAL_RETURN_CODE) ||
                 unwind_is_paged_out(u->pc))
               ? UNWIND_GOES_ON
               : UNWIND_LOST;
}

UNWIND_INLINE int unwind_by_row(struct unwinder *u)
{
    if (u->row.is_derived && unwind_is_new_thread(u))
        return UNWIND_COMPLETE;
    if (!u->mapping.lacks_epilogues)
        return follow_row(u);
    int result = u->interrupted && unwind_epilogue(u) ? UNWIND_GOES_ON : follow_row(u);
    return result == UNWIND_GOES_ON && !u->interrupted ? unwind_check_hijack(u) : result;
}
