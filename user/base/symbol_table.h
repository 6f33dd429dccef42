/* Names for ranges of addresses: added in any order, sorted once, then looked up. */
#pragma once

#include "base/buffer.h"
#include "base/vector.h"

struct symbol {
    uint64_t start;
    uint32_t size;
    uint32_t name_offset : 30;
    uint32_t rank : 2; /* of symbols at one address, the highest names it */
};

struct symbol_table {
    VECTOR(struct symbol) symbols;
    struct buffer names;
};

void symbol_table_free(struct symbol_table *table);
/* False when out of memory. */
bool symbol_table_add(struct symbol_table *table, uint64_t start, uint32_t size, struct span name,
                      unsigned rank);
void symbol_table_sort(struct symbol_table *table);
/* NULL for an address outside every symbol. */
const char *symbol_table_find(const struct symbol_table *table, uint64_t address);
