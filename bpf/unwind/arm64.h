/* One step up an arm64 stack: by table where a file has .eh_frame, by frame records elsewhere. */
#pragma once

#include "bpf/unwind/unwinder.h"

enum {
    LINK_REGISTER = 0, /* its place in unwinder.registers */
    MAX_PLAYED_INSTRUCTIONS = 16,
    /* Offsets in the kernel's rt_sigframe. */
    CONTEXT_FP = 544,
    CONTEXT_LR = 552,
    CONTEXT_SP = 560,
    CONTEXT_PC = 568,
};

#define SIGNAL_RETURN_CODE 0xd4000001d2801168 /* mov x8, #139; svc #0 */

/* Pointer authentication signs the bits above the address space, at whose top the stack lies. */
UNWIND_INLINE __u64 unwind_unsigned(const struct unwinder *u, __u64 pc)
{
    return pc & (u->start_stack >> 42   ? (1ULL << 48) - 1
                 : u->start_stack >> 39 ? (1ULL << 42) - 1
                                        : (1ULL << 39) - 1);
}

enum played {
    PLAYED_ONE,
    PLAYED_TO_CALLER, /* the link register holds the return address */
    PLAYED_TO_FRAME,
};

UNWIND_FUNCTION int play_instruction(struct unwinder *u)
{
    __u32 code;
    if (!u || !unwind_read(u->probe_pc, &code, sizeof(code)))
        return PLAYED_TO_FRAME;
    u->probe_pc += sizeof(code);
    /* add x29, sp, #n in a prologue; ret; a stub's branch through x8 or above */
    if ((code & 0xffc003ff) == 0x910003fd || code == 0xd65f03c0 ||
        ((code & 0xfffffc1f) == 0xd61f0000 && (code >> 5 & 31) >= 8))
        return PLAYED_TO_CALLER;
    bool loads_frame = (code & 0xfe407fff) == 0xa8407bfd; /* ldp x29, x30 */
    bool is_jump = (code & 0x7c000000) == 0x14000000 || (code & 0xfe000000) == 0xd6000000;
    return loads_frame || is_jump ? PLAYED_TO_FRAME : PLAYED_ONE;
}

UNWIND_FUNCTION int unwind_is_frameless(struct unwinder *u)
{
    int played = PLAYED_ONE;
    if (!u)
        return false;
    u->probe_pc = u->pc;
    for (int i = 0; i < MAX_PLAYED_INSTRUCTIONS && played == PLAYED_ONE; i++)
        played = play_instruction(u);
    return played == PLAYED_TO_CALLER;
}

/*
 * The vDSO has no table, and its leaves are too long to play. After a call of its own, a function's
 * link register points into its own file. One that points elsewhere, unsaved, is its return
 * address.
 */
UNWIND_INLINE bool unwind_returns_to_other_file(const struct unwinder *u)
{
    __u64 link = unwind_unsigned(u, u->registers[LINK_REGISTER]), saved;
    return (link < u->mapping.start || link >= u->mapping.end) &&
           unwind_read(u->bp + 8, &saved, sizeof(saved)) && unwind_unsigned(u, saved) != link;
}

UNWIND_INLINE bool unwind_is_signal_return(const struct unwinder *u)
{
    __u64 code;
    return !u->interrupted && !u->sp_is_vague && unwind_read(u->pc, &code, sizeof(code)) &&
           code == SIGNAL_RETURN_CODE;
}

UNWIND_INLINE int unwind_signal_frame(struct unwinder *u)
{
    if (!unwind_read(u->sp + CONTEXT_LR, &u->registers[LINK_REGISTER], sizeof(__u64)))
        return UNWIND_UNREADABLE;
    return unwind_resume(u, u->sp + CONTEXT_PC, u->sp + CONTEXT_SP, u->sp + CONTEXT_FP);
}

UNWIND_FUNCTION int unwind_without_row(struct unwinder *u, int in_known_file)
{
    __u64 record[2];
    if (!u)
        return UNWIND_LOST;
    if (in_known_file && unwind_is_signal_return(u))
        return unwind_signal_frame(u);
    if (u->interrupted && unwind_is_frameless(u)) {
        u->sp_is_vague =
            !in_known_file; /* a PLT entry leaves the stack alone; a prologue does not */
        return unwind_arrive(u, unwind_unsigned(u, u->registers[LINK_REGISTER]), u->sp);
    }
    if (u->interrupted && in_known_file && unwind_returns_to_other_file(u)) {
        u->sp_is_vague = true;
        return unwind_arrive(u, unwind_unsigned(u, u->registers[LINK_REGISTER]), u->sp);
    }
    if (u->sp == u->start_stack || (u->bp == 0 && in_known_file && !u->interrupted))
        return UNWIND_COMPLETE;
    if (u->bp < u->sp || u->bp % 8 != 0)
        return UNWIND_LOST;
    if (!unwind_read(u->bp, record, sizeof(record)))
        return UNWIND_UNREADABLE;
    __u64 past_record = u->bp + sizeof(record);
    u->bp = record[0];
    u->sp_is_vague = true; /* the record may lie anywhere in its frame */
    return unwind_arrive(u, unwind_unsigned(u, record[1]), past_record);
}

UNWIND_INLINE bool unwind_is_call(__u32 code)
{
    return (code & 0xfc000000) == 0x94000000 || (code & 0xfee00000) == 0xd6200000;
}

/* After a step by a derived row, which is trusted only if it leads to a call or to a signal. */
UNWIND_FUNCTION int unwind_check_caller(struct unwinder *u)
{
    __u32 code;
    return u && (!unwind_read(u->pc - sizeof(code), &code, sizeof(code)) || /* paged out */
                 unwind_is_call(code) || unwind_is_signal_return(u))
               ? UNWIND_GOES_ON
               : UNWIND_LOST;
}

UNWIND_FUNCTION int unwind_by_row(struct unwinder *u)
{
    if (!u)
        return UNWIND_LOST;
    struct unwind_row row = u->row;
    if (row.kind == UNWIND_OUTERMOST)
        return UNWIND_COMPLETE;
    if (row.kind == UNWIND_SIGNAL_FRAME)
        return unwind_signal_frame(u);
    bool is_from_sp = row.base == REGISTER_SP, saves_bp = row.bp_slot != BP_UNCHANGED;
    bool may_have_frame = saves_bp && !row.is_derived; /* a derived row would be based on it */
    if (row.kind != UNWIND_REGISTER || (is_from_sp && u->sp_is_vague && !may_have_frame) ||
        (row.return_slot == RETURN_IN_LINK && !u->interrupted))
        return UNWIND_LOST;
    __u64 cfa = (is_from_sp ? u->sp : u->bp) + (__u64)((__s64)row.offset * 8),
          pc = u->registers[LINK_REGISTER];
    if (is_from_sp && u->sp_is_vague) /* the frame pointer points to where it is saved */
        cfa = u->bp + (__u64)row.bp_slot * 8;
    if (cfa < u->sp)
        return UNWIND_LOST;
    if ((row.return_slot != RETURN_IN_LINK &&
         !unwind_read(cfa - (__u64)row.return_slot * 8, &pc, sizeof(pc))) ||
        (saves_bp && !unwind_read(cfa - (__u64)row.bp_slot * 8, &u->bp, sizeof(u->bp))))
        return UNWIND_UNREADABLE;
    if (pc == 0 && cfa >= u->start_stack) /* musl's _start clears the link register, and jumps */
        return UNWIND_COMPLETE;
    u->sp_is_vague = false;
    return unwind_arrive(u, unwind_unsigned(u, pc), cfa);
}
