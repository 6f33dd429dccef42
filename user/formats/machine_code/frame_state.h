/* Where a function has its caller's registers at one instruction, and how the next changes that. */
#pragma once

#include "bpf/abi/unwind_tables.h"
#include "formats/machine_code/instruction.h"

enum {
    HEIGHT_UNKNOWN = -1,
};

/* Heights and slots are bytes below the CFA. A slot of 0 means that the register is not saved. */
struct frame_state {
    int32_t height;    /* of the stack pointer */
    int32_t bp_height; /* of the frame pointer; 0 unless it is known to point into the frame */
    int32_t bp_slot, return_slot;
    uint8_t return_register; /* x86-64: as instruction.moved_register, once it has been popped */
    bool is_outermost;
};

/* Whether the frame pointer points to where its caller's is saved. */
static inline bool frame_state_has_frame(struct frame_state state)
{
    return state.bp_height && state.bp_height == state.bp_slot;
}

struct frame_state frame_state_at_entry(bool is_arm64);
bool frame_state_equals(struct frame_state a, struct frame_state b);
/* False if the caller can no longer be found. */
bool frame_state_apply(struct frame_state *state, const struct instruction *instruction,
                       bool is_arm64);
/* Keeps what holds on both of two ways to an instruction. False if they contradict each other. */
bool frame_state_merge(struct frame_state *state, struct frame_state other);
struct unwind_row frame_state_row(struct frame_state state);
