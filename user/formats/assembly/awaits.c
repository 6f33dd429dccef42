#include "formats/assembly/awaits.h"

#include "formats/assembly/il_code.h"

enum {
    LOAD_MINUS_ONE = 0x15,
    LOAD_ZERO = 0x16,
    LOAD_BYTE = 0x1f,
    LOAD_INT = 0x20,
    CALL = 0x28,
    STORE_FIELD = 0x7d,
};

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
    struct cursor code = cursor_over(il_code_of(pe, metadata, method));
    for (int64_t constant = -1; cursor_left(&code);) {
        *il_offset = (uint32_t)code.at;
        struct il_instruction next = il_read(&code);
        if (next.opcode >= LOAD_MINUS_ONE && next.opcode < LOAD_BYTE)
            constant = (int64_t)next.opcode - LOAD_ZERO;
        else if (next.opcode == LOAD_BYTE || next.opcode == LOAD_INT)
            constant = next.opcode == LOAD_BYTE ? (int8_t)next.operand : (int32_t)next.operand;
        else if (next.opcode == STORE_FIELD && constant == state &&
                 is_state_field(metadata, (uint32_t)next.operand))
            return true;
    }
    return false;
}

static bool is_await(const struct metadata *metadata, uint32_t callee)
{
    if (TOKEN_TABLE(callee) == TABLE_METHOD_SPEC)
        callee = metadata_reference(metadata, callee, METHOD_SPEC_METHOD);
    struct span name = TOKEN_TABLE(callee) == TABLE_MEMBER_REF
                           ? metadata_string(metadata, callee, MEMBER_REF_NAME)
                           : span_from("");
    return span_is(name, "Await") || span_ends_with(name, "AwaitAwaiter");
}

void awaits_find_next(const struct pe *pe, const struct metadata *metadata, uint32_t method,
                      uint32_t *il_offset)
{
    struct cursor code = cursor_at(il_code_of(pe, metadata, method), *il_offset);
    while (cursor_left(&code)) {
        uint32_t at = (uint32_t)code.at;
        struct il_instruction next = il_read(&code);
        if (next.opcode == CALL && is_await(metadata, (uint32_t)next.operand)) {
            *il_offset = at;
            return;
        }
    }
}
