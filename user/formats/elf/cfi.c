#include "formats/elf/cfi.h"

#include <dwarf.h>

enum {
    ARM64_FP = 29,
    ARM64_SP = 31,
};

/* As bpf/shared.h numbers it. */
static uint64_t common_number(const struct cfi_machine *machine, uint64_t number)
{
    if (!machine->is_arm64)
        return number;
    return number == ARM64_FP ? REGISTER_BP : number == ARM64_SP ? REGISTER_SP : REGISTER_COUNT;
}

static struct saved_register *saved(struct cfi_machine *machine, struct cfi_state *state,
                                    uint64_t number)
{
    if (number == machine->fde->cie.return_register)
        return &state->return_address;
    return common_number(machine, number) == REGISTER_BP ? &state->bp : &machine->ignored;
}

static int64_t scaled(const struct cfi_machine *machine, uint64_t factor)
{
    return (int64_t)(factor * (uint64_t)machine->fde->cie.data_alignment);
}

static struct saved_register at_cfa(const struct cfi_machine *machine, uint64_t factor)
{
    return (struct saved_register){SAVED_AT_CFA, scaled(machine, factor)};
}

static struct span read_block(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_uleb128(cursor));
}

/* Knows the expressions of PLT entries, of realigned stacks and of OpenSSL's assembly. */
static void define_cfa_by_expression(struct cfi_state *state, struct span expression)
{
    static const char plt[] = "\x77\x08\x80\x00\x3f\x1a\x3b\x2a\x33\x24\x22";
    struct cursor cursor = cursor_over(expression);
    state->cfa_register = (uint64_t)cursor_u8(&cursor) - DW_OP_breg0;
    state->cfa_offset = cursor_sleb128(&cursor);
    if (span_equals(expression, (struct span){plt, sizeof(plt) - 1}))
        state->cfa_kind = UNWIND_PLT;
    else if (span_is(cursor_rest(&cursor), "\x06"))
        state->cfa_kind = UNWIND_SAVED_CFA;
    else if (span_is(cursor_rest(&cursor), "\x06\x23\x08"))
        state->cfa_kind = UNWIND_SAVED_SP;
    else
        state->cfa_kind = UNWIND_UNSUPPORTED;
}

/* The instructions whose first operand is a register's number. False for any other. */
static bool run_register_rule(struct cfi_machine *machine, uint8_t code)
{
    static const char at_bp[] = {DW_OP_breg0 + REGISTER_BP, 0};
    struct cursor *cursor = &machine->instructions;
    uint64_t number = code >= DW_CFA_offset ? code & 0x3f : cursor_uleb128(cursor);
    struct saved_register *rule = saved(machine, &machine->state, number);
    switch (code >= DW_CFA_offset ? code & 0xc0 : code) {
    case DW_CFA_offset:
    case DW_CFA_offset_extended:
        *rule = at_cfa(machine, cursor_uleb128(cursor));
        return true;
    case DW_CFA_offset_extended_sf:
        *rule = at_cfa(machine, (uint64_t)cursor_sleb128(cursor));
        return true;
    case DW_CFA_restore:
    case DW_CFA_restore_extended:
        *rule = *saved(machine, &machine->initial, number);
        return true;
    case DW_CFA_undefined:
    case DW_CFA_same_value:
        *rule = (struct saved_register){.kind = code == DW_CFA_undefined ? SAVED_NOWHERE
                                                                         : SAVED_IN_PLACE};
        return true;
    case DW_CFA_register:
        *rule = (struct saved_register){SAVED_IN_REGISTER, (int64_t)cursor_uleb128(cursor)};
        return true;
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        cursor_uleb128(cursor);
        *rule = (struct saved_register){.kind = SAVED_ELSEWHERE};
        return true;
    case DW_CFA_expression:
    case DW_CFA_val_expression: {
        bool is_at_bp =
            span_equals(read_block(cursor), SPAN_OF(at_bp)) && code == DW_CFA_expression;
        *rule = (struct saved_register){.kind = is_at_bp ? SAVED_AT_BP : SAVED_ELSEWHERE};
        return true;
    }
    default:
        return false;
    }
}

static bool run_rule(struct cfi_machine *machine, uint8_t code)
{
    struct cursor *cursor = &machine->instructions;
    struct cfi_state *state = &machine->state;
    if (code == DW_CFA_def_cfa || code == DW_CFA_def_cfa_sf || code == DW_CFA_def_cfa_register) {
        state->cfa_kind = UNWIND_REGISTER;
        state->cfa_register = common_number(machine, cursor_uleb128(cursor));
    }
    switch (code) {
    case DW_CFA_nop:
    case DW_CFA_AARCH64_negate_ra_state: /* the unwinder always strips signatures */
    case DW_CFA_def_cfa_register:
        return true;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_offset:
        state->cfa_offset = (int64_t)cursor_uleb128(cursor);
        return true;
    case DW_CFA_def_cfa_sf:
    case DW_CFA_def_cfa_offset_sf:
        state->cfa_offset = scaled(machine, (uint64_t)cursor_sleb128(cursor));
        return true;
    case DW_CFA_def_cfa_expression:
        define_cfa_by_expression(state, read_block(cursor));
        return true;
    case DW_CFA_remember_state:
        if (machine->remembered_count == MAX_REMEMBERED_STATES)
            return false;
        machine->remembered[machine->remembered_count++] = *state;
        return true;
    case DW_CFA_restore_state:
        if (machine->remembered_count == 0)
            return false;
        *state = machine->remembered[--machine->remembered_count];
        return true;
    case DW_CFA_GNU_args_size:
        cursor_uleb128(cursor);
        return true;
    default:
        return run_register_rule(machine, code);
    }
}

/* Runs up to the next advance and returns it; 0 at the end. */
static uint64_t run_row(struct cfi_machine *machine)
{
    struct cursor *cursor = &machine->instructions;
    uint64_t advance = 0;
    while (advance == 0 && cursor_left(cursor)) {
        uint8_t code = cursor_u8(cursor);
        if ((code & 0xc0) == DW_CFA_advance_loc)
            advance = code & 0x3f;
        else if (code >= DW_CFA_advance_loc1 && code <= DW_CFA_advance_loc4)
            advance = cursor_uint(cursor, 1U << (code - DW_CFA_advance_loc1));
        else if (!run_rule(machine, code))
            cursor->failed = true;
    }
    if (cursor->failed)
        machine->state = (struct cfi_state){.cfa_kind = UNWIND_UNSUPPORTED};
    return advance * (uint32_t)machine->fde->cie.code_alignment;
}

void cfi_start(struct cfi_machine *machine, const struct fde *fde, bool is_arm64)
{
    *machine = (struct cfi_machine){.fde = fde,
                                    .is_arm64 = is_arm64,
                                    .instructions = cursor_over(fde->cie.instructions),
                                    .state.cfa_kind = UNWIND_UNSUPPORTED};
    run_row(machine);
    machine->initial = machine->state;
    if (!machine->instructions.failed)
        machine->instructions = cursor_over(fde->instructions);
}

bool cfi_next_row(struct cfi_machine *machine, uint64_t *address)
{
    uint64_t left = machine->fde->size - machine->offset;
    if (left == 0)
        return false;
    *address = machine->fde->start + machine->offset;
    uint64_t advance = run_row(machine);
    machine->offset += advance && advance < left ? advance : left;
    return true;
}
