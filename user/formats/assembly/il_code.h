/* Reads a method's IL, as in ECMA-335, II.25.4 and III. */
#pragma once

#include "formats/assembly/metadata.h"
#include "formats/assembly/pe.h"

struct il_instruction {
    unsigned opcode;  /* one of two bytes is 0xfe00 and its second */
    uint64_t operand; /* of a switch, the number of its targets, which are passed over */
};

/* Of a MethodDef; empty if it has none. */
struct span il_code_of(const struct pe *pe, const struct metadata *metadata, uint32_t method);
struct il_instruction il_read(struct cursor *code);
bool il_is_call(struct il_instruction instruction);

/* The instructions from an offset up to the first that calls, stores or branches. */
struct il_statement {
    bool has_call;
    bool ends_loop; /* it is a condition that branches back */
    uint32_t loop_start;
};

struct il_statement il_statement_at(struct span code, uint32_t offset);
