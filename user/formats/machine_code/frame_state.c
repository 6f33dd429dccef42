#include "formats/machine_code/frame_state.h"

enum {
    WORD = 8,
    MAX_HEIGHT = MAX_UNWIND_OFFSET * WORD,
    MAX_SLOT = MAX_UNWIND_SLOT * WORD,
};

struct frame_state frame_state_at_entry(bool is_arm64)
{
    return is_arm64 ? (struct frame_state){0}
                    : (struct frame_state){.height = WORD, .return_slot = WORD};
}

static bool has_same_slots(struct frame_state a, struct frame_state b)
{
    return a.bp_slot == b.bp_slot && a.return_slot == b.return_slot &&
           a.return_register == b.return_register && a.is_outermost == b.is_outermost;
}

bool frame_state_equals(struct frame_state a, struct frame_state b)
{
    return has_same_slots(a, b) && a.height == b.height && a.bp_height == b.bp_height;
}

bool frame_state_merge(struct frame_state *state, struct frame_state other)
{
    if (state->height != other.height)
        state->height = HEIGHT_UNKNOWN;
    if (state->bp_height != other.bp_height)
        state->bp_height = 0;
    return has_same_slots(*state, other) &&
           (frame_state_has_frame(*state) || state->height != HEIGHT_UNKNOWN);
}

static bool move_stack(struct frame_state *state, const struct instruction *instruction)
{
    int64_t from = instruction->sp_effect == SP_ADDED                         ? state->height
                   : instruction->sp_effect == SP_FROM_BP && state->bp_height ? state->bp_height
                                                                              : HEIGHT_UNKNOWN;
    int64_t height = from - instruction->sp_amount;
    if (from != HEIGHT_UNKNOWN && (height < 0 || height > MAX_HEIGHT || height % WORD))
        return false;
    state->height = from == HEIGHT_UNKNOWN ? HEIGHT_UNKNOWN : (int32_t)height;
    return true;
}

/* The slot that an instruction uses; 0 if that is unknown, or could not be a register's. */
static int32_t slot_of(const struct frame_state *state, struct register_use use)
{
    int64_t slot = (int64_t)state->height - use.offset;
    return state->height != HEIGHT_UNKNOWN && slot > 0 && slot <= MAX_SLOT && slot % WORD == 0
               ? (int32_t)slot
               : 0;
}

/* False if the caller's value is overwritten without having been saved. */
static bool follow_register(const struct frame_state *state, struct register_use use, int32_t *slot)
{
    if (use.effect == REGISTER_KEPT)
        return true;
    if (use.effect == REGISTER_STORED) {
        *slot = *slot ? *slot : slot_of(state, use);
        return true;
    }
    bool is_saved = *slot;
    if (use.effect == REGISTER_LOADED && *slot == slot_of(state, use))
        *slot = 0;
    return is_saved;
}

/* vfork holds its return address in a register, while the child may overwrite the stack. */
static bool follow_popped_return(struct frame_state *state, const struct instruction *instruction)
{
    if (state->height == 0) {
        if (!state->return_register)
            state->return_register = instruction->moved_register;
        state->return_slot = 0;
        return state->return_register && instruction->flow != FLOW_CALL;
    }
    if (!state->return_register)
        return true;
    bool is_put_back =
        state->height == WORD && instruction->moved_register == state->return_register;
    state->return_register = 0;
    state->return_slot = WORD;
    return is_put_back;
}

/*
 * The ABI marks a thread's first frame by clearing the frame pointer. musl's clone does not on
 * arm64, but takes its arguments from above the new stack's top.
 */
static bool starts_thread(struct frame_state state, const struct instruction *instruction,
                          bool is_arm64)
{
    return (instruction->bp.effect == REGISTER_ZEROED && !state.bp_slot) ||
           (is_arm64 && state.height == 0 && instruction->sp_effect == SP_ADDED &&
            instruction->sp_amount > 0);
}

bool frame_state_apply(struct frame_state *state, const struct instruction *instruction,
                       bool is_arm64)
{
    if (state->is_outermost || starts_thread(*state, instruction, is_arm64)) {
        *state = (struct frame_state){.is_outermost = true};
        return true;
    }
    if (!move_stack(state, instruction) ||
        !follow_register(state, instruction->bp, &state->bp_slot) ||
        !follow_register(state, instruction->link, &state->return_slot))
        return false;
    if (instruction->bp.effect != REGISTER_KEPT && instruction->bp.effect != REGISTER_STORED)
        state->bp_height =
            instruction->bp.effect == REGISTER_FROM_SP ? slot_of(state, instruction->bp) : 0;
    if (state->height == HEIGHT_UNKNOWN)
        return frame_state_has_frame(*state);
    /* A register may be pushed only to align the stack, and then be dropped. */
    if (instruction->sp_amount > 0 && state->bp_slot > state->height &&
        !frame_state_has_frame(*state))
        state->bp_slot = 0;
    return is_arm64 ? state->return_slot || instruction->flow != FLOW_CALL
                    : follow_popped_return(state, instruction);
}

struct unwind_row frame_state_row(struct frame_state state)
{
    if (state.is_outermost)
        return (struct unwind_row){.kind = UNWIND_OUTERMOST};
    bool has_frame = frame_state_has_frame(state);
    return (struct unwind_row){.kind = UNWIND_REGISTER,
                               .is_derived = true,
                               .base = has_frame ? REGISTER_BP : REGISTER_SP,
                               .offset = (has_frame ? state.bp_slot : state.height) / WORD,
                               .bp_slot = (__u16)(state.bp_slot / WORD),
                               .return_slot =
                                   (__u16)(state.return_register
                                               ? RETURN_IN_REGISTER + state.return_register - 1
                                               : state.return_slot / WORD)};
}
