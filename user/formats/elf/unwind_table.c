#include "formats/elf/unwind_table.h"

#include "formats/elf/cfi.h"

enum {
    FUNCTION_ALIGNMENT = 16,
};

/* False unless a register is at one of the words below the CFA, or was never moved. */
static bool find_slot(struct saved_register saved, __u16 *slot)
{
    int64_t words = saved.offset / -8;
    *slot = saved.kind == SAVED_AT_CFA ? (__u16)words : 0;
    return saved.kind == SAVED_IN_PLACE || (saved.kind == SAVED_AT_CFA && saved.offset % 8 == 0 &&
                                            words > 0 && words <= MAX_UNWIND_SLOT);
}

static bool find_return_slot(const struct cfi_machine *machine, __u16 *slot)
{
    struct saved_register saved = machine->state.return_address;
    if (machine->is_arm64)
        return find_slot(saved, slot);
    if (saved.kind != SAVED_IN_REGISTER)
        return saved.kind == SAVED_AT_CFA && find_slot(saved, slot);
    *slot = (__u16)(RETURN_IN_REGISTER + (uint64_t)saved.offset);
    return (uint64_t)saved.offset < REGISTER_COUNT;
}

static struct unwind_row encode(const struct cfi_machine *machine)
{
    const struct cfi_state *state = &machine->state;
    if (machine->fde->cie.is_signal_frame)
        return (struct unwind_row){.kind = UNWIND_SIGNAL_FRAME};
    if (state->return_address.kind == SAVED_NOWHERE)
        return (struct unwind_row){.kind = UNWIND_OUTERMOST};
    if (state->cfa_kind == UNWIND_PLT)
        return (struct unwind_row){.kind = UNWIND_PLT};

    const struct unwind_row unsupported = {.kind = UNWIND_UNSUPPORTED, .base = REGISTER_SP};
    int64_t offset = state->cfa_offset / 8;
    if (state->cfa_kind == UNWIND_UNSUPPORTED || state->cfa_register >= REGISTER_COUNT ||
        state->cfa_offset % 8 || offset > MAX_UNWIND_OFFSET || offset < -MAX_UNWIND_OFFSET)
        return unsupported;
    struct unwind_row row = {
        .kind = state->cfa_kind, .base = (unsigned)state->cfa_register, .offset = (int)offset};
    if (state->bp.kind == SAVED_AT_BP)
        row.bp_slot = BP_AT_BP;
    else if (!find_slot(state->bp, &row.bp_slot))
        return unsupported;
    return find_return_slot(machine, &row.return_slot) ? row : unsupported;
}

bool unwind_table_add(struct unwind_table *table, uint64_t address, struct unwind_row row)
{
    while (table->rows.count && table->rows.items[table->rows.count - 1].address >= address)
        table->rows.count--;
    if (table->rows.count) {
        row.address = table->rows.items[table->rows.count - 1].address;
        if (memcmp(&row, &table->rows.items[table->rows.count - 1], sizeof(row)) == 0)
            return true;
    }
    row.address = (uint32_t)address;
    return VECTOR_PUSH(&table->rows, row);
}

static bool add_function(struct unwind_table *table, const struct fde *fde, bool is_arm64)
{
    struct cfi_machine machine;
    cfi_start(&machine, fde, is_arm64);
    for (uint64_t address; cfi_next_row(&machine, &address);)
        if (!unwind_table_add(table, address, encode(&machine)))
            return false;
    return true;
}

bool unwind_table_build(const struct elf_image *image, struct unwind_table *table)
{
    VECTOR(struct fde) functions = {0};
    bool has_memory = true;
    struct eh_frame_reader reader = eh_frame_read(elf_image_section(image, ".eh_frame"));
    for (struct fde fde; has_memory && eh_frame_next(&reader, &fde);)
        if (fde.start < UINT32_MAX && fde.size < UINT32_MAX - fde.start)
            has_memory = VECTOR_PUSH(&functions, fde);
    VECTOR_SORT(&functions, compare_first_u64);

    for (size_t i = 0; has_memory && i < functions.count; i++) {
        const struct fde *fde = &functions.items[i];
        uint64_t end = fde->start + fde->size;
        /* The padding before the next function is never run, and needs no row. */
        uint64_t padded_end = end + -end % FUNCTION_ALIGNMENT;
        bool is_followed = i + 1 < functions.count && fde[1].start <= padded_end;
        has_memory = add_function(table, fde, image->machine == EM_AARCH64) &&
                     (is_followed ||
                      unwind_table_add(table, end, (struct unwind_row){.kind = UNWIND_NO_ENTRY}));
    }
    VECTOR_FREE(&functions);
    return has_memory;
}
