#include "formats/assembly/il_code.h"

enum {
    BODY_COLUMN = 0,
    HEADER_KIND_MASK = 3,
    TINY_HEADER = 2,
    LONGEST_STATEMENT = 256, /* instructions */
    SWITCH = 0x45,
    PREFIX = 0xfe,
};

enum role {
    COMPUTES,
    CALLS,
    TESTS, /* a conditional branch */
    ENDS,  /* it stores, or leaves in another way */
};

/* Sorted. The other opcodes compute, and have no operand. */
static const struct opcodes {
    uint16_t first, last;
    uint8_t operand_size, role;
} opcodes[] = {
    {0x0a, 0x0d, 0, ENDS},         {0x0e, 0x0f, 1, COMPUTES},     {0x10, 0x10, 1, ENDS},
    {0x11, 0x12, 1, COMPUTES},     {0x13, 0x13, 1, ENDS},         {0x1f, 0x1f, 1, COMPUTES},
    {0x20, 0x20, 4, COMPUTES},     {0x21, 0x21, 8, COMPUTES},     {0x22, 0x22, 4, COMPUTES},
    {0x23, 0x23, 8, COMPUTES},     {0x26, 0x26, 0, ENDS},         {0x27, 0x29, 4, CALLS},
    {0x2a, 0x2a, 0, ENDS},         {0x2b, 0x2b, 1, ENDS},         {0x2c, 0x37, 1, TESTS},
    {0x38, 0x38, 4, ENDS},         {0x39, 0x44, 4, TESTS},        {0x45, 0x45, 4, ENDS},
    {0x51, 0x57, 0, ENDS},         {0x6f, 0x6f, 4, CALLS},        {0x70, 0x70, 4, ENDS},
    {0x71, 0x72, 4, COMPUTES},     {0x73, 0x73, 4, CALLS},        {0x74, 0x75, 4, COMPUTES},
    {0x79, 0x79, 4, COMPUTES},     {0x7a, 0x7a, 0, ENDS},         {0x7b, 0x7c, 4, COMPUTES},
    {0x7d, 0x7d, 4, ENDS},         {0x7e, 0x7f, 4, COMPUTES},     {0x80, 0x81, 4, ENDS},
    {0x8c, 0x8d, 4, COMPUTES},     {0x8f, 0x8f, 4, COMPUTES},     {0x9b, 0xa2, 0, ENDS},
    {0xa3, 0xa3, 4, COMPUTES},     {0xa4, 0xa4, 4, ENDS},         {0xa5, 0xa5, 4, COMPUTES},
    {0xc2, 0xc2, 4, COMPUTES},     {0xc6, 0xc6, 4, COMPUTES},     {0xd0, 0xd0, 4, COMPUTES},
    {0xdc, 0xdc, 0, ENDS},         {0xdd, 0xdd, 4, ENDS},         {0xde, 0xde, 1, ENDS},
    {0xdf, 0xdf, 0, ENDS},         {0xfe06, 0xfe07, 4, COMPUTES}, {0xfe09, 0xfe0a, 2, COMPUTES},
    {0xfe0b, 0xfe0b, 2, ENDS},     {0xfe0c, 0xfe0d, 2, COMPUTES}, {0xfe0e, 0xfe0e, 2, ENDS},
    {0xfe11, 0xfe11, 0, ENDS},     {0xfe12, 0xfe12, 1, COMPUTES}, {0xfe15, 0xfe15, 4, ENDS},
    {0xfe16, 0xfe16, 4, COMPUTES}, {0xfe17, 0xfe18, 0, ENDS},     {0xfe19, 0xfe19, 1, COMPUTES},
    {0xfe1a, 0xfe1a, 0, ENDS},     {0xfe1c, 0xfe1c, 4, COMPUTES},
};

static struct opcodes kind_of(unsigned opcode)
{
    for (size_t i = 0; i < COUNT_OF(opcodes) && opcodes[i].first <= opcode; i++)
        if (opcode <= opcodes[i].last)
            return opcodes[i];
    return (struct opcodes){.role = COMPUTES};
}

struct span il_code_of(const struct pe *pe, const struct metadata *metadata, uint32_t method)
{
    uint32_t rva = metadata_cell(metadata, method, BODY_COLUMN);
    struct span body = rva ? pe_from(pe, rva) : span_from("");
    uint64_t first = span_uint(body, 0, 1);
    return (first & HEADER_KIND_MASK) == TINY_HEADER
               ? span_slice(body, 1, first >> 2)
               : span_slice(body, (span_uint(body, 1, 1) >> 4) * 4, span_uint(body, 4, 4));
}

struct il_instruction il_read(struct cursor *code)
{
    struct il_instruction read = {.opcode = cursor_u8(code)};
    if (read.opcode == PREFIX)
        read.opcode = read.opcode << 8 | cursor_u8(code);
    read.operand = cursor_uint(code, kind_of(read.opcode).operand_size);
    if (read.opcode == SWITCH)
        cursor_skip(code, read.operand * 4);
    return read;
}

bool il_is_call(struct il_instruction instruction)
{
    return kind_of(instruction.opcode).role == CALLS;
}

struct il_statement il_statement_at(struct span code, uint32_t offset)
{
    struct cursor cursor = cursor_at(code, offset);
    for (int i = 0; i < LONGEST_STATEMENT; i++) {
        struct il_instruction next = il_read(&cursor);
        struct opcodes kind = kind_of(next.opcode);
        if (cursor.failed)
            break;
        if (kind.role == COMPUTES)
            continue;
        int64_t distance = kind.operand_size == 1 ? (int8_t)next.operand : (int32_t)next.operand;
        int64_t target = (int64_t)cursor.at + distance;
        return (struct il_statement){.has_call = kind.role == CALLS,
                                     .ends_loop =
                                         kind.role == TESTS && target >= 0 && target < offset,
                                     .loop_start = (uint32_t)target};
    }
    return (struct il_statement){0};
}
