/* Turns .eh_frame into the rows that the BPF unwinder searches. */
#pragma once

#include "bpf/abi/unwind_tables.h"
#include "formats/elf/elf_image.h"

struct unwind_table {
    VECTOR(struct unwind_row) rows;
};

/* False when out of memory. The caller frees table->rows either way. */
bool unwind_table_build(const struct elf_image *image, struct unwind_table *table);
/* The row replaces any from its address on. False when out of memory. */
bool unwind_table_add(struct unwind_table *table, uint64_t address, struct unwind_row row);
