/* What one instruction does to the flow, the stack and the registers that unwinding needs. */
#pragma once

#include "base/cursor.h"

enum flow {
    FLOW_ON,
    FLOW_PADDING, /* goes on, and does nothing */
    FLOW_BRANCH,  /* to the target, or on */
    FLOW_JUMP,
    FLOW_INDIRECT_JUMP,
    FLOW_CALL, /* the target is 0 if it is indirect */
    FLOW_RETURN,
    FLOW_SIGNAL_RETURN, /* the two instructions that call rt_sigreturn */
    FLOW_STOP,          /* a trap, or bytes that are no instruction */
};

enum sp_effect {
    SP_ADDED,   /* sp += amount */
    SP_FROM_BP, /* sp = bp + amount */
    SP_CHANGED,
};

/* Offsets are from the stack pointer as it is after the instruction. */
enum register_effect {
    REGISTER_KEPT,
    REGISTER_STORED,
    REGISTER_LOADED,
    REGISTER_FROM_SP, /* it is set to sp + offset */
    REGISTER_ZEROED,
    REGISTER_CHANGED,
};

struct register_use {
    enum register_effect effect;
    int32_t offset;
};

struct instruction {
    uint32_t address, target;
    enum flow flow;
    enum sp_effect sp_effect;
    int32_t sp_amount;
    struct register_use bp, link; /* only arm64 has a link register */
    uint8_t moved_register;       /* x86-64: 1 + the DWARF number of one that is pushed or popped */
};

/* These decode the instruction at a cursor that is not at its end, and always move it on. */
typedef struct instruction instruction_decoder(struct cursor *code, uint32_t address);
instruction_decoder x86_decode, arm64_decode;
