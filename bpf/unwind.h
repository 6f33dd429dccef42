/*
 * Walks an x86-64 user stack: by table where a file has .eh_frame, by frame pointer elsewhere.
 *
 * It compiles as BPF and as plain C. The includer defines:
 *   bool unwind_read(__u64 address, void *to, __u32 size)
 *   const union unwind_page *unwind_page(__u32 index)
 *   UNWIND_FUNCTION, the linkage of the functions that the verifier should check only once
 */
#pragma once

#include "bpf/shared.h"

enum unwind_result {
    UNWIND_GOES_ON,
    UNWIND_COMPLETE,
    UNWIND_LOST,
    UNWIND_UNREADABLE,
};

enum {
    SEARCH_STEPS = 24,
    PROLOGUE_INSTRUCTIONS = 10,
    OSR_SEARCH_WORDS = 128,
    /* Offsets in ucontext_t. */
    CONTEXT_BP = 120,
    CONTEXT_SP = 160,
    CONTEXT_IP = 168,
};

struct unwinder {
    __u64 pc, sp, bp;
    __u64 registers[REGISTER_COUNT]; /* of the leaf frame */
    __u64 start_stack;
    __u32 depth;
    __u32 interrupted; /* pc is any instruction, and not a return address */
    struct unwind_process process;
    struct unwind_mapping mapping; /* the last one found */
    struct unwind_row row;
    /* Loop state lives here, where the verifier does not follow each value. */
    volatile __u32 first, count;
    volatile __u64 probe_pc, probe_sp;
};

/* An address within the current frame's instruction. */
static inline __u64 unwind_frame_address(const struct unwinder *u)
{
    return u->interrupted ? u->pc : u->pc - 1;
}

UNWIND_FUNCTION int unwind_find_mapping(struct unwinder *u, __u64 address)
{
    if (!u)
        return false;
    if (address >= u->mapping.start && address < u->mapping.end)
        return true;
    u->first = 0;
    u->count = u->process.mapping_count;
    for (int step = 0; step < SEARCH_STEPS && u->count > 0; step++) {
        __u32 half = u->count / 2, middle = u->first + half;
        const union unwind_page *page =
            unwind_page(u->process.first_page + middle / MAPPINGS_PER_PAGE);
        if (!page)
            return false;
        const struct unwind_mapping *mapping = &page->mappings[middle % MAPPINGS_PER_PAGE];
        if (address < mapping->start) {
            u->count = half;
        } else if (address >= mapping->end) {
            u->first = middle + 1;
            u->count -= half + 1;
        } else {
            u->mapping = *mapping;
            return true;
        }
    }
    return false;
}

UNWIND_FUNCTION int unwind_find_row(struct unwinder *u, __u64 address)
{
    if (!u)
        return false;
    address -= u->mapping.bias;
    u->first = 0;
    u->count = u->mapping.row_count;
    for (int step = 0; step < SEARCH_STEPS && u->count > 0; step++) {
        __u32 half = u->count / 2, middle = u->first + half;
        const union unwind_page *page = unwind_page(u->mapping.first_page + middle / ROWS_PER_PAGE);
        if (!page)
            return false;
        const struct unwind_row *row = &page->rows[middle % ROWS_PER_PAGE];
        if (address < row->address) {
            u->count = half;
        } else {
            u->row = *row;
            u->first = middle + 1;
            u->count -= half + 1;
        }
    }
    return u->first > 0 && u->row.kind != UNWIND_NO_ENTRY;
}

/* Whether the bytes before an address are a call instruction. */
UNWIND_FUNCTION int unwind_follows_call(__u64 address)
{
    __u8 code[8];
    if (!unwind_read(address - sizeof(code), code, sizeof(code)))
        return false;
    if (code[3] == 0xe8)
        return true;
    /* FF /2, by the instruction's length. */
    if (code[6] == 0xff && ((code[7] & 0xf8) == 0xd0 || (code[7] & 0xf8) == 0x10))
        return true;
    if (code[5] == 0xff && ((code[6] & 0xf8) == 0x50 || code[6] == 0x14))
        return true;
    if (code[2] == 0xff && (code[3] == 0x15 || (code[3] & 0xf8) == 0x90))
        return true;
    return (code[4] == 0xff && code[5] == 0x54) || (code[1] == 0xff && code[2] == 0x94);
}

/*
 * If an address follows the runtime's on-stack replacement (OSR) check, how far below its frame
 * pointer the method keeps the check's counter; otherwise 0. The check ends in:
 *   jg done; lea rdi, [rbp - counter]; mov esi, il_offset; call patchpoint; done:
 */
UNWIND_FUNCTION int unwind_patchpoint_depth(__u64 address)
{
    __u8 code[24];
    if (!unwind_read(address - sizeof(code), code, sizeof(code)))
        return 0;
#pragma GCC unroll 8
    for (int shape = 0; shape < 8; shape++) {
        /* Each of the three instructions has a short and a long form. */
        int lea = shape & 1 ? 7 : 4, mov = shape & 2 ? 5 : 2, call = shape & 4 ? 6 : 5;
        const __u8 *at = code + sizeof(code) - lea - mov - call;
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

enum prologue_step {
    PROLOGUE_GOES_ON,
    PROLOGUE_SETS_FRAME,
    PROLOGUE_OVER,
};

/* Plays one instruction of a prologue forward, so that probe_sp ends as the frame pointer to be. */
UNWIND_FUNCTION int unwind_prologue_step(struct unwinder *u)
{
    __u64 code;
    if (!u || !unwind_read(u->probe_pc, &code, sizeof(code)))
        return PROLOGUE_OVER;
    __u64 three = code & 0xffffff, four = code & 0xffffffff;
    __u64 length, pushed = 8;
    if ((code & 0xf8) == 0x50) { /* push r */
        length = 1;
    } else if ((code & 0xf8ff) == 0x5041) { /* push r8..r15 */
        length = 2;
    } else if (three == 0xec8348) { /* sub rsp, imm8 */
        length = 4;
        pushed = (code >> 24) & 0xff;
    } else if (three == 0xec8148) { /* sub rsp, imm32 */
        length = 7;
        pushed = (code >> 24) & 0xffffffff;
    } else if (three == 0x77f8c5) { /* vzeroupper */
        length = 3;
        pushed = 0;
    } else if (four == 0x246c8d48) { /* lea rbp, [rsp + disp8] */
        u->probe_sp += (code >> 32) & 0xff;
        return PROLOGUE_SETS_FRAME;
    } else if (four == 0x24ac8d48) { /* lea rbp, [rsp + disp32] */
        u->probe_sp += code >> 32;
        return PROLOGUE_SETS_FRAME;
    } else { /* mov rbp, rsp has two encodings */
        return three == 0xec8b48 || three == 0xe58948 ? PROLOGUE_SETS_FRAME : PROLOGUE_OVER;
    }
    u->probe_pc += length;
    u->probe_sp -= pushed;
    return PROLOGUE_GOES_ON;
}

/* Moves to the caller, whose stack pointer is cfa. */
static inline int unwind_return(struct unwinder *u, __u64 cfa)
{
    if (cfa <= u->sp)
        return UNWIND_LOST;
    if (!unwind_read(cfa - 8, &u->pc, sizeof(u->pc)))
        return UNWIND_UNREADABLE;
    u->sp = cfa;
    u->interrupted = false;
    return u->pc >= 4096 && u->pc >> 56 == 0 ? UNWIND_GOES_ON : UNWIND_LOST;
}

/* The CFA of an interrupted function that has no frame at this instruction, or 0. */
static inline __u64 unwind_frameless_cfa(struct unwinder *u)
{
    u->probe_pc = u->pc;
    u->probe_sp = u->sp;
    for (int i = 0; i < PROLOGUE_INSTRUCTIONS; i++) {
        int step = unwind_prologue_step(u);
        if (step == PROLOGUE_SETS_FRAME)
            return u->probe_sp + 16;
        if (step == PROLOGUE_OVER)
            break;
    }
    /* A call leaves rsp misaligned by 8, and a frame realigns it: a leaf, a stub or an epilogue. */
    __u64 top;
    if (u->sp % 16 == 8 && unwind_read(u->sp, &top, sizeof(top)) && unwind_follows_call(top) &&
        !unwind_patchpoint_depth(top))
        return u->sp + 8;
    return 0;
}

/*
 * An OSR method runs on top of the frame of the code that it replaced. It saves its caller's frame
 * pointer, but has a stale return address: the true one is at the far end of that older frame.
 */
UNWIND_FUNCTION int unwind_replaced_frame(struct unwinder *u)
{
    int depth = u ? unwind_patchpoint_depth(u->pc) : 0;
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

UNWIND_FUNCTION int unwind_by_frame_pointer(struct unwinder *u, int in_known_file)
{
    if (!u)
        return UNWIND_LOST;
    __u64 cfa = u->interrupted ? unwind_frameless_cfa(u) : 0;
    if (cfa)
        return unwind_return(u, cfa);
    /* The loader's entry point has no table entry, and neither have Go's. */
    if (u->sp == u->start_stack || (u->bp == 0 && in_known_file && !u->interrupted))
        return UNWIND_COMPLETE;
    if (u->bp < u->sp || u->bp % 8 != 0)
        return UNWIND_LOST;
    cfa = u->bp + 16;
    if (!unwind_read(u->bp, &u->bp, sizeof(u->bp)))
        return UNWIND_UNREADABLE;
    int result = unwind_return(u, cfa);
    return result == UNWIND_GOES_ON && !in_known_file ? unwind_replaced_frame(u) : result;
}

static inline int unwind_signal_frame(struct unwinder *u)
{
    __u64 context = u->sp;
    u->interrupted = true;
    return unwind_read(context + CONTEXT_BP, &u->bp, sizeof(u->bp)) &&
                   unwind_read(context + CONTEXT_SP, &u->sp, sizeof(u->sp)) &&
                   unwind_read(context + CONTEXT_IP, &u->pc, sizeof(u->pc))
               ? UNWIND_GOES_ON
               : UNWIND_UNREADABLE;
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
    if (row.kind == UNWIND_PLT) /* an entry's push ends at its byte 11 */
        return unwind_return(u, u->sp + (u->pc % 16 >= 11 ? 16 : 8));

    __u64 cfa = (__u64)((__s64)row.offset * 8);
    if (row.base == REGISTER_SP)
        cfa += u->sp;
    else if (row.base == REGISTER_BP)
        cfa += u->bp;
    else if (u->depth == 0)
        cfa += u->registers[row.base];
    else
        return UNWIND_LOST;
    if (row.kind == UNWIND_UNSUPPORTED)
        return UNWIND_LOST;
    if (row.kind != UNWIND_REGISTER && !unwind_read(cfa, &cfa, sizeof(cfa)))
        return UNWIND_UNREADABLE;
    if (row.kind == UNWIND_SAVED_SP)
        cfa += 8;

    __u64 saved_bp = row.bp_slot == BP_AT_BP ? u->bp : cfa - (__u64)row.bp_slot * 8;
    if (row.bp_slot != BP_UNCHANGED && !unwind_read(saved_bp, &u->bp, sizeof(u->bp)))
        return UNWIND_UNREADABLE;
    return unwind_return(u, cfa);
}

/* Replaces the current frame by its caller. */
UNWIND_FUNCTION int unwind_step(struct unwinder *u)
{
    if (!u)
        return UNWIND_LOST;
    __u64 address = unwind_frame_address(u);
    int in_known_file = unwind_find_mapping(u, address);
    int result = in_known_file && unwind_find_row(u, address)
                     ? unwind_by_row(u)
                     : unwind_by_frame_pointer(u, in_known_file);
    u->depth++;
    return result;
}
