#include "formats/machine_code/this_slot.h"

#include "formats/machine_code/arm64_addresses.h"

enum {
    WORD = 8,
    PUSH_BP = 0x55,
    STORE_NEAR = 0x7d8948, /* mov [rbp + disp8], rdi */
    STORE_FAR = 0xbd8948,
    FRAME_POINTER = 29,
};

static struct this_slot find_in_x86(struct span code)
{
    for (size_t at = 1; span_uint(code, 0, 1) == PUSH_BP && at < code.size; at++) {
        struct cursor cursor = cursor_at(code, at);
        uint64_t opcode = cursor_uint(&cursor, 3);
        int32_t offset =
            opcode == STORE_NEAR ? (int8_t)cursor_u8(&cursor) : (int32_t)cursor_u32(&cursor);
        if ((opcode == STORE_NEAR || opcode == STORE_FAR) && !cursor.failed && offset % WORD == 0)
            return (struct this_slot){offset / WORD, (uint32_t)cursor.at};
    }
    return (struct this_slot){0};
}

static struct this_slot find_in_arm64(struct span code)
{
    for (struct cursor cursor = cursor_over(code); cursor_left(&cursor) >= 4;) {
        uint32_t instruction = cursor_u32(&cursor), stored = (uint32_t)cursor.at;
        bool is_first = (instruction & 31) == 0, is_second = (instruction >> 10 & 31) == 0;
        if ((instruction & 0x7c000000) == 0x14000000 || (instruction & 0xfe000000) == 0xd6000000)
            break; /* a jump or a call */
        if ((instruction >> 5 & 31) != FRAME_POINTER)
            continue;
        if ((instruction & 0xffc00000) == 0xf9000000 && is_first) /* str */
            return (struct this_slot){(int32_t)(instruction >> 10 & 0xfff), stored};
        if ((instruction & 0xffe00c00) == 0xf8000000 && is_first) /* stur */
            return (struct this_slot){(int32_t)sign_extended(instruction >> 12, 9) / WORD, stored};
        if ((instruction & 0xffc00000) == 0xa9000000 && (is_first || is_second)) /* stp */
            return (struct this_slot){(int32_t)sign_extended(instruction >> 15, 7) + !is_first,
                                      stored};
    }
    return (struct this_slot){0};
}

struct this_slot this_slot_find(struct span code, bool is_arm64)
{
    code = span_head(code, THIS_SLOT_REACH);
    return is_arm64 ? find_in_arm64(code) : find_in_x86(code);
}

/* mov rax, [rbp]; push rax. From .NET 11, another push comes first. */
bool this_slot_is_inherited(struct span code)
{
    return span_uint(code, span_uint(code, 0, 1) == 0x50, 5) == 0x5000458b48;
}
