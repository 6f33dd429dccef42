/*
 * Learns how a function with no unwind table has used the stack, from its x86-64 code.
 *
 * The .NET JIT gives a small method no frame pointer even if it makes calls, so a walk by frame
 * pointers would skip that method's caller. Such methods have no loops: playing the instructions
 * forward soon reaches the return. The same finds the caller from a prologue, epilogue or stub.
 */
#pragma once

#include "bpf/unwind/unwinder.h"

enum {
    MAX_PLAYED_INSTRUCTIONS = 96,
    MAX_FRAME_WORDS = 0x7fff,
    FRAME_ENDS_IN_RETURN = 0x8000, /* and not in a jump, which may be a switch's */
    MAX_PREFIXES = 4,
    METHOD_ALIGNMENT = 16,
    MAX_BLOCKS_BACK = 32,
    MAX_PROLOGUE_INSTRUCTIONS = 8,
    CODE_PAGE_SIZE = 4096,
    /* lea rbp, [rsp + offset], up to the offset */
    LEA_BP_SHORT = 0x246c8d48,
    LEA_BP_LONG = 0x24ac8d48,
    /* A large frame is made by: lea r11, [rsp + offset]; call stack_probe; mov rsp, r11 */
    LEA_R11 = 0x249c8d4c,
    MOV_SP_R11 = 0xe38b49,
    SHORT_CALL_SIZE = 5,
};

enum played {
    PLAYED_ONE,
    PLAYED_TO_CALLER, /* probe_sp is the CFA */
    PLAYED_TO_RETURN, /* the same, at a return instruction */
    PLAYED_TO_FRAME,  /* the function uses its frame pointer */
    PLAYED_TO_NOTHING,
};

/* What opcode_form and escaped_form return: an immediate's size, and these. */
enum {
    FORM_IMMEDIATE = 0x0f,
    FORM_MODRM = 0x10,
    FORM_UNKNOWN = 0x20,
};

/* Moves to the caller, whose stack pointer is cfa. */
UNWIND_INLINE int unwind_return(struct unwinder *u, __u64 cfa)
{
    __u64 pc;
    if (cfa <= u->sp)
        return UNWIND_LOST;
    return unwind_read(cfa - 8, &pc, sizeof(pc)) ? unwind_arrive(u, pc, cfa) : UNWIND_UNREADABLE;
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

/* Code that is only returned to much later may be paged out, and then it cannot be judged. */
UNWIND_INLINE bool unwind_is_paged_out(__u64 address)
{
    __u64 code;
    return !unwind_read(address - sizeof(code), &code, sizeof(code));
}

/*
 * Eight bytes of code, with zeros in place of those on a page that is not mapped yet: new code is
 * often the last in its heap. Returns how many of them are real.
 */
UNWIND_INLINE __u64 unwind_read_mapped(__u64 address, __u64 *code)
{
    __u64 left = CODE_PAGE_SIZE - address % CODE_PAGE_SIZE;
    if (unwind_read(address, code, sizeof(*code)))
        return sizeof(*code);
    if (left >= sizeof(*code) || !unwind_read(address + left - sizeof(*code), code, sizeof(*code)))
        return 0;
    *code >>= 8 * (sizeof(*code) - left);
    return left;
}

/* The same. False if the first byte, a jump's target or a frame pointer's offset is missing. */
UNWIND_INLINE bool unwind_read_code(__u64 address, __u64 *code)
{
    __u64 size = unwind_read_mapped(address, code);
    __u32 first = *code & 0xff, four = (__u32)*code;
    return size >= (four == LEA_BP_LONG                     ? 8
                    : four == LEA_BP_SHORT || first == 0xe9 ? 5
                    : first == 0xeb                         ? 2
                                                            : 1);
}

/* `full` is the size of an immediate as wide as the operand: 2 or 4. */
UNWIND_FUNCTION int opcode_form(__u32 code, __u32 full)
{
    if (code < 0x40)
        return (code & 7) < 4    ? FORM_MODRM
               : (code & 7) == 4 ? 1
               : (code & 7) == 5 ? (int)full
                                 : FORM_UNKNOWN;
    if (code == 0x63 || (code >= 0x84 && code <= 0x8e) || (code & 0xfc) == 0xd0 ||
        (code & 0xf6) == 0xf6)
        return FORM_MODRM;
    if (code == 0x69 || code == 0x81 || code == 0xc7)
        return FORM_MODRM | (int)full;
    if (code == 0x6b || code == 0x80 || code == 0x83 || code == 0xc0 || code == 0xc1 ||
        code == 0xc6)
        return FORM_MODRM | 1;
    if (code == 0xa8 || (code & 0xf8) == 0xb0)
        return 1;
    if (code == 0xa9 || code == 0xe8 || (code & 0xf8) == 0xb8)
        return (int)full;
    return (code >= 0x90 && code <= 0x99) || (code >= 0xa4 && code <= 0xaf) || code == 0xf8
               ? 0
               : FORM_UNKNOWN;
}

/* For the opcodes after 0F (map 1), 0F 38 (map 2) and 0F 3A (map 3), or after a VEX prefix. */
UNWIND_FUNCTION int escaped_form(__u32 map, __u32 code)
{
    if (map != 1)
        return FORM_MODRM | (map == 3);
    if (code == 0x05 || code == 0x0b)
        return FORM_UNKNOWN;
    if (code == 0x77 || code == 0xa2 || (code & 0xf8) == 0xc8)
        return 0;
    return FORM_MODRM | ((code & 0xfc) == 0x70 || code == 0xa4 || code == 0xac || code == 0xba ||
                         code == 0xc2 || (code >= 0xc4 && code <= 0xc6));
}

/* For code that is not mapped. A probe_pc of 0 asks for a search from the method's start. */
UNWIND_INLINE int play_no_further(struct unwinder *u)
{
    u->probe_pc = 0;
    return PLAYED_TO_NOTHING;
}

/* Moves past the operands at probe_pc. `extended_base` is REX.B: with it, register 5 is r13. */
UNWIND_FUNCTION int play_operands(struct unwinder *u, int form, int extended_base)
{
    __u64 code = 0;
    if (!u || form & FORM_UNKNOWN)
        return PLAYED_TO_NOTHING;
    if (form & FORM_MODRM && !unwind_read_mapped(u->probe_pc, &code))
        return play_no_further(u);
    u->probe_pc += form & FORM_IMMEDIATE;
    if (!(form & FORM_MODRM))
        return PLAYED_ONE;
    __u32 mode = code >> 6 & 3, has_index = mode != 3 && (code & 7) == 4;
    __u32 base = (has_index ? code >> 8 : code) & 7;
    if ((mode == 1 || mode == 2) && base == 5 && !extended_base)
        return PLAYED_TO_FRAME;
    u->probe_pc += 1 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
    return PLAYED_ONE;
}

/* `code` starts at an escape byte or a VEX or EVEX prefix, as does probe_pc. */
UNWIND_INLINE int play_escaped(struct unwinder *u, __u64 code, int extended_base)
{
    __u32 first = code & 0xff, second = code >> 8 & 0xff, map = 1, size = 2;
    if (first == 0xc4 || first == 0x62) {
        map = second & 7;
        size = first == 0xc4 ? 3 : 4;
        extended_base = !(second & 0x20);
    } else if (first == 0x0f) {
        map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
        size = map == 1 ? 1 : 2;
    }
    u->probe_pc += size + 1;
    return play_operands(u, escaped_form(map, code >> 8 * size & 0xff), extended_base);
}

/* An instruction that moves neither the stack pointer nor the flow. */
UNWIND_FUNCTION int play_ordinary(struct unwinder *u, __u64 code)
{
    __u32 rex = 0, full = 4;
    if (!u)
        return PLAYED_TO_NOTHING;
    for (int i = 0; i < MAX_PREFIXES; i++, code >>= 8, u->probe_pc++) {
        __u32 byte = code & 0xff;
        if ((byte & 0xf0) == 0x40)
            rex = byte;
        else if (byte == 0x66)
            full = 2;
        else if (byte != 0xf0 && (byte & 0xfe) != 0xf2 && byte != 0x64 && byte != 0x2e)
            break;
    }
    __u32 first = code & 0xff, digit = code >> 11 & 7;
    if (first == 0x0f || first == 0x62 || (first & 0xfe) == 0xc4)
        return play_escaped(u, code, (int)(rex & 1));
    if (first == 0xff && digit == 4) { /* an indirect jump: a tail call, or a stub's end */
        u->probe_sp += 8;
        return PLAYED_TO_CALLER;
    }
    if (first == 0xff && digit == 6)
        u->probe_sp -= 8;
    if (rex & 8)
        full = (first & 0xf8) == 0xb8 ? 8 : 4;
    int form = opcode_form(first, full);
    if ((first & 0xfe) == 0xf6 && digit < 2) /* test has an immediate, and its siblings none */
        form |= first & 1 ? (int)full : 1;
    u->probe_pc++;
    return play_operands(u, form, (int)(rex & 1));
}

UNWIND_INLINE int play_move(struct unwinder *u, __u64 size, __s64 stack_change)
{
    u->probe_pc += size;
    u->probe_sp += (__u64)stack_change;
    return PLAYED_ONE;
}

/* The frame pointer is about to be set this far above the stack pointer. */
UNWIND_INLINE int play_frame_set(struct unwinder *u, __s64 offset)
{
    u->probe_sp += (__u64)offset + 16;
    return PLAYED_TO_CALLER;
}

/* At "mov rsp, r11". Precompiled code calls the probe through a cell, which takes a byte more. */
UNWIND_INLINE int play_large_frame(struct unwinder *u)
{
    __u64 lea, call = u->probe_pc - SHORT_CALL_SIZE;
    bool is_found =
        (unwind_read(call - sizeof(lea), &lea, sizeof(lea)) && (__u32)lea == LEA_R11) ||
        (unwind_read(call - 1 - sizeof(lea), &lea, sizeof(lea)) && (__u32)lea == LEA_R11);
    return is_found ? play_move(u, 3, (__s32)(lea >> 32)) : PLAYED_TO_NOTHING;
}

UNWIND_INLINE int play_stack_or_ordinary(struct unwinder *u, __u64 code)
{
    __u64 three = code & 0xffffff, four = code & 0xffffffff;
    if ((code & 0xff) == 0x5d) /* pop rbp */
        return PLAYED_TO_FRAME;
    if ((code & 0xf0) == 0x50) /* push or pop */
        return play_move(u, 1, code & 8 ? 8 : -8);
    if ((code & 0xf0ff) == 0x5041)
        return play_move(u, 2, code & 0x800 ? 8 : -8);
    if (three == 0xc48348 || three == 0xec8348) /* add or sub rsp */
        return play_move(u, 4, (__s64)(__s8)(code >> 24) * (three == 0xc48348 ? 1 : -1));
    if (three == 0xc48148 || three == 0xec8148)
        return play_move(u, 7, (__s64)(__s32)(code >> 24) * (three == 0xc48148 ? 1 : -1));
    if (three == MOV_SP_R11)
        return play_large_frame(u);
    if (three == 0xec8b48 || three == 0xe58948) /* mov rbp, rsp */
        return play_frame_set(u, 0);
    if (four == LEA_BP_SHORT || four == LEA_BP_LONG)
        return play_frame_set(u, four == LEA_BP_SHORT ? (__s8)(code >> 32) : (__s32)(code >> 32));
    return play_ordinary(u, code);
}

/* Falls through a conditional jump, and comes back to it if that way ends in a throw. */
UNWIND_FUNCTION int play_instruction(struct unwinder *u)
{
    __u64 code;
    if (!u)
        return PLAYED_TO_NOTHING;
    if (!unwind_read_code(u->probe_pc, &code))
        return play_no_further(u);
    __u32 first = code & 0xff;
    if (first == 0xc3 || (code & 0xffff) == 0xc3f3) { /* the write barrier has "rep ret" */
        u->probe_sp += 8;
        return PLAYED_TO_RETURN;
    }
    if (first == 0xeb || first == 0xe9)
        return play_move(
            u,
            (__u64)(first == 0xeb ? 2 + (__s64)(__s8)(code >> 8) : 5 + (__s64)(__s32)(code >> 8)),
            0);
    if ((first & 0xf0) == 0x70 || (code & 0xf0ff) == 0x800f) {
        u->probe_pc += first == 0x0f ? 6 : 2;
        u->probe_branch =
            u->probe_pc + (__u64)(__s64)(first == 0x0f ? (__s32)(code >> 16) : (__s8)(code >> 8));
        return PLAYED_ONE;
    }
    if (first != 0xcc)
        return play_stack_or_ordinary(u, code);
    u->probe_pc = u->probe_branch;
    u->probe_branch = 0;
    return PLAYED_ONE;
}

UNWIND_INLINE bool grows_stack(__u64 code)
{
    return (code & 0xf8) == 0x50 || (code & 0xfcff) == 0x5441 || (code & 0xfffdff) == 0xec8148;
}

/* Within a method, int3 follows only a call, and nothing idle follows a return. */
UNWIND_INLINE bool is_padding(__u64 code)
{
    __u32 two = code & 0xffff;
    return (code & 0xff) == 0 || two == 0xcccc || two == 0xccc3 || two == 0x90c3;
}

/* Moves to the next instruction in memory, within one method that has no frame pointer. */
UNWIND_FUNCTION int pass_instruction(struct unwinder *u)
{
    __u64 code;
    if (!u || !unwind_read_code(u->probe_pc, &code))
        return PLAYED_TO_NOTHING;
    __u32 first = code & 0xff;
    if (is_padding(code) || grows_stack(code)) /* what follows is another method */
        return PLAYED_TO_NOTHING;
    if (first == 0xc3 || first == 0xcc)
        return play_move(u, 1, 0);
    if (first == 0xeb || (first & 0xf0) == 0x70)
        return play_move(u, 2, 0);
    if (first == 0xe9 || (code & 0xf0ff) == 0x800f)
        return play_move(u, first == 0xe9 ? 5 : 6, 0);
    __u64 before = u->probe_pc;
    int played = play_stack_or_ordinary(u, code);
    /* A tail call goes through a register, or a cell relative to rip. */
    if (played == PLAYED_TO_CALLER && u->probe_pc > before)
        return play_move(u, (code >> 16 & 0xff) == 0x25 ? 6 : 2, 0);
    return played;
}

/* Whether three bytes end in padding, a return, a jump, a tail call, or the JIT's header. */
UNWIND_INLINE bool may_precede_method(__u64 code)
{
    __u32 last = code >> 16 & 0xff;
    return last == 0xcc || last == 0x90 || last == 0xc3 || last == 0 ||
           (code & 0x80ff00) == 0x80eb00 || (code & 0xffff00) == 0xffff00 || /* jumps back */
           (code & 0xf8fffe) == 0x20ff48 || (code & 0xf8fffe) == 0xe0ff48;
}

/* Takes an address for a method's start if it has a prologue, and its code leads up to pc. */
UNWIND_FUNCTION int play_prologue(struct unwinder *u, __u64 address)
{
    __u64 code;
    if (!u || !unwind_read(address - 3, &code, sizeof(code)))
        return PLAYED_TO_NOTHING;
    if ((code >> 24 & 0xff) == 0x55 &&
        (grows_stack(code >> 32) || (code >> 32 & 0xff) == 0x48)) /* push rbp */
        return PLAYED_TO_FRAME;
    if (!may_precede_method(code))
        return PLAYED_ONE;
    u->probe_pc = address;
    u->probe_sp = 0;
    for (int i = 0;
         i < MAX_PROLOGUE_INSTRUCTIONS && unwind_read_code(u->probe_pc, &code) && grows_stack(code);
         i++)
        play_stack_or_ordinary(u, code);
    __u64 pushed = -u->probe_sp;
    int played = pushed ? PLAYED_ONE : PLAYED_TO_NOTHING;
    for (int i = 0; i < MAX_PLAYED_INSTRUCTIONS && played == PLAYED_ONE && u->probe_pc < u->pc; i++)
        played = pass_instruction(u);
    u->probe_sp = pushed + 8;
    return played == PLAYED_ONE && u->probe_pc == u->pc ? PLAYED_TO_CALLER : PLAYED_ONE;
}

/* On the way to a throw there is no return to find, but a small method's start is near. */
UNWIND_INLINE int play_from_start(struct unwinder *u)
{
    int played = PLAYED_ONE;
    for (__u64 back = 0; back < MAX_BLOCKS_BACK && played == PLAYED_ONE; back++)
        played = play_prologue(u, ((u->pc - 1) / METHOD_ALIGNMENT - back) * METHOD_ALIGNMENT);
    return played;
}

/* The code is part of the hash, because an address can come to hold other code. */
UNWIND_INLINE __u64 unwind_hash(__u64 address, const __u64 code[2])
{
    return ((address * 0x9e3779b97f4a7c15 ^ code[0]) * 0xd6e8feb86659fd93 ^ code[1]) *
           0x9e3779b97f4a7c15;
}

/*
 * How many words above the stack pointer the CFA is, perhaps with FRAME_ENDS_IN_RETURN; 0 if the
 * frame pointer has to tell.
 */
UNWIND_FUNCTION int unwind_frame_words(struct unwinder *u)
{
    if (!u)
        return 0;
    __u64 *code = u->code + CODE_WORDS_BEFORE;
    if (u->code_at != u->pc && !unwind_read(u->pc, code, 2 * sizeof(__u64)))
        code[0] = code[1] = 0;
    u->code_at = 0;
    __u64 hash = unwind_hash(u->pc, code);
    __u64 *recent = &u->recent.memos[hash >> (64 - RECENT_BITS)];
    if (*recent >> 16 == (hash << 16) >> 16)
        return (__u16)*recent;
    volatile __u64 *memo = unwind_memo(hash >> 48);
    __u64 remembered = memo ? *memo : 0;
    if (remembered >> 16 == (hash << 16) >> 16) {
        *recent = remembered;
        return (__u16)remembered;
    }

    int played = PLAYED_ONE;
    u->probe_pc = u->pc;
    u->probe_sp = u->probe_branch = 0;
    for (int i = 0; i < MAX_PLAYED_INSTRUCTIONS && played == PLAYED_ONE; i++)
        played = play_instruction(u);
    if (played == PLAYED_TO_NOTHING && u->probe_pc == 0)
        played = play_from_start(u);
    __u64 words = u->probe_sp / 8;
    if (words > MAX_FRAME_WORDS || (played != PLAYED_TO_CALLER && played != PLAYED_TO_RETURN))
        words = 0;
    else if (played == PLAYED_TO_RETURN)
        words |= FRAME_ENDS_IN_RETURN;
    if (memo && played != PLAYED_TO_NOTHING)
        *memo = hash << 16 | words;
    return (int)words;
}
