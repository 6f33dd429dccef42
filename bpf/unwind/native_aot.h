/* What the x86-64 unwind tables of NativeAOT leave out. */
#pragma once

#include "bpf/unwind/x86_code.h"

enum {
    MAX_EPILOGUE_POPS = 8,
};

/* Plays a pop at probe_pc, and keeps a popped rbp in probe_branch. */
UNWIND_FUNCTION int play_pop(struct unwinder *u)
{
    __u64 bp;
    __u16 code;
    if (!u || !unwind_read(u->probe_pc, &code, sizeof(code)))
        return PLAYED_TO_NOTHING;
    __u32 first = code & 0xff;
    if (first == 0x5d && unwind_read(u->probe_sp, &bp, sizeof(bp)))
        u->probe_branch = bp;
    if ((first & 0xf8) == 0x58 || (code & 0xf8ff) == 0x5841)
        return play_move(u, first == 0x41 ? 2 : 1, 8);
    bool is_tail_call = first == 0xe9 || code == 0x25ff || (code & 0xfffe) == 0xff48;
    return first == 0xc3 || is_tail_call ? PLAYED_TO_CALLER : PLAYED_TO_NOTHING;
}

/* The tables describe prologues only. If pc is in an epilogue's last part, moves to the caller. */
UNWIND_FUNCTION int unwind_epilogue(struct unwinder *u)
{
    __u64 pc;
    if (!u)
        return false;
    u->probe_pc = u->pc;
    u->probe_sp = u->sp;
    u->probe_branch = u->bp;
    int played = PLAYED_ONE;
    for (int i = 0; i <= MAX_EPILOGUE_POPS && played == PLAYED_ONE; i++)
        played = play_pop(u);
    /* A jump within a method looks like a tail call, but has no return address on top. */
    if (played != PLAYED_TO_CALLER || u->probe_sp % 16 != 8 ||
        !unwind_read(u->probe_sp, &pc, sizeof(pc)) ||
        !(unwind_follows_call(pc) || (pc >= u->mapping.start && pc < u->mapping.end)))
        return false;
    u->bp = u->probe_branch;
    unwind_arrive(u, pc, u->probe_sp + 8);
    return true;
}
