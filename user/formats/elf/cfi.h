/* Runs a function's DWARF call frame instructions, keeping only what the unwinder needs. */
#pragma once

#include "bpf/abi/unwind_tables.h"
#include "formats/elf/eh_frame.h"

enum saved_kind {
    SAVED_IN_PLACE,
    SAVED_NOWHERE,
    SAVED_AT_CFA, /* plus offset */
    SAVED_AT_BP,
    SAVED_IN_REGISTER, /* whose number is in offset */
    SAVED_ELSEWHERE,
};

struct saved_register {
    enum saved_kind kind;
    int64_t offset;
};

struct cfi_state {
    enum unwind_kind cfa_kind;
    uint64_t cfa_register;
    int64_t cfa_offset;
    struct saved_register bp, return_address;
};

enum {
    MAX_REMEMBERED_STATES = 8,
};

struct cfi_machine {
    const struct fde *fde;
    bool is_arm64;
    struct cursor instructions;
    uint64_t offset; /* in the function */
    struct cfi_state state, initial;
    struct cfi_state remembered[MAX_REMEMBERED_STATES];
    size_t remembered_count;
    struct saved_register ignored;
};

void cfi_start(struct cfi_machine *machine, const struct fde *fde, bool is_arm64);
/* After it returns true, machine->state holds from *address to the next row's address. */
bool cfi_next_row(struct cfi_machine *machine, uint64_t *address);
