#include "formats/assembly/awaits.h"

/* ECMA-335, II.25.4 and III. */
enum {
    HEADER_KIND_MASK = 3,
    TINY_HEADER = 2,
    LOAD_MINUS_ONE = 0x15,
    LOAD_ZERO = 0x16,
    LOAD_BYTE = 0x1f,
    LOAD_INT = 0x20,
    SWITCH = 0x45,
    STORE_FIELD = 0x7d,
    PREFIX = 0xfe,
};

static size_t operand_size(unsigned opcode)
{
    static const struct {
        uint16_t first, last, size;
    } ranges[] = {
        {0x0e, 0x13, 1},     {0x1f, 0x1f, 1},     {0x20, 0x20, 4},     {0x21, 0x21, 8},
        {0x22, 0x22, 4},     {0x23, 0x23, 8},     {0x27, 0x29, 4},     {0x2b, 0x37, 1},
        {0x38, 0x45, 4},     {0x6f, 0x75, 4},     {0x79, 0x79, 4},     {0x7b, 0x81, 4},
        {0x8c, 0x8d, 4},     {0x8f, 0x8f, 4},     {0xa3, 0xa5, 4},     {0xc2, 0xc2, 4},
        {0xc6, 0xc6, 4},     {0xd0, 0xd0, 4},     {0xdd, 0xdd, 4},     {0xde, 0xde, 1},
        {0xfe06, 0xfe07, 4}, {0xfe09, 0xfe0e, 2}, {0xfe12, 0xfe12, 1}, {0xfe15, 0xfe16, 4},
        {0xfe19, 0xfe19, 1}, {0xfe1c, 0xfe1c, 4},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && ranges[i].first <= opcode; i++)
        if (opcode <= ranges[i].last)
            return ranges[i].size;
    return 0;
}

static struct span code_of(struct span body)
{
    uint64_t first = span_uint(body, 0, 1);
    return (first & HEADER_KIND_MASK) == TINY_HEADER
               ? span_slice(body, 1, first >> 2)
               : span_slice(body, (span_uint(body, 1, 1) >> 4) * 4, span_uint(body, 4, 4));
}

/* A generic state machine refers to its own fields as to another type's. */
static bool is_state_field(const struct metadata *metadata, uint32_t token)
{
    _Static_assert((int)FIELD_NAME == (int)MEMBER_REF_NAME, "both have their name in one column");
    return span_holds_string(
        span_after(metadata->strings, metadata_cell(metadata, token, FIELD_NAME)), STATE_FIELD);
}

bool awaits_find(const struct pe *pe, const struct metadata *metadata, uint32_t method,
                 uint32_t state, uint32_t *il_offset)
{
    uint32_t body = metadata_cell(metadata, method, METHOD_DEF_BODY);
    struct cursor code = cursor_over(code_of(body ? pe_from(pe, body) : span_from("")));
    for (int64_t constant = -1; cursor_left(&code);) {
        *il_offset = (uint32_t)code.at;
        unsigned opcode = cursor_u8(&code);
        opcode = opcode == PREFIX ? opcode << 8 | cursor_u8(&code) : opcode;
        uint64_t operand = cursor_uint(&code, operand_size(opcode));
        if (opcode >= LOAD_MINUS_ONE && opcode < LOAD_BYTE) {
            constant = (int64_t)opcode - LOAD_ZERO;
        } else if (opcode == LOAD_BYTE || opcode == LOAD_INT) {
            constant = opcode == LOAD_BYTE ? (int8_t)operand : (int32_t)operand;
        } else if (opcode == SWITCH) {
            cursor_skip(&code, operand * 4);
        } else if (opcode == STORE_FIELD && constant == state &&
                   is_state_field(metadata, (uint32_t)operand)) {
            return true;
        }
    }
    return false;
}
