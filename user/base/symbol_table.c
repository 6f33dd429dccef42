#include "base/symbol_table.h"

void symbol_table_free(struct symbol_table *table)
{
    VECTOR_FREE(&table->symbols);
    buffer_free(&table->names);
}

bool symbol_table_add(struct symbol_table *table, uint64_t start, uint32_t size, struct span name,
                      unsigned rank)
{
    size_t offset = table->names.size;
    buffer_add(&table->names, name);
    buffer_add_byte(&table->names, '\0');
    return !table->names.failed && offset < 1U << 30 &&
           VECTOR_PUSH(&table->symbols, (struct symbol){start, size, (uint32_t)offset, rank});
}

static int compare_symbols(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->rank != b->rank ? a->rank - b->rank : COMPARE(b->name_offset, a->name_offset);
}

void symbol_table_sort(struct symbol_table *table)
{
    for (size_t i = 1; i < table->symbols.count; i++) {
        if (compare_symbols(&table->symbols.items[i - 1], &table->symbols.items[i]) > 0) {
            VECTOR_SORT(&table->symbols, compare_symbols);
            return;
        }
    }
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
    size_t rank = VECTOR_RANK(&table->symbols, address);
    if (rank == 0)
        return NULL;
    const struct symbol *symbol = &table->symbols.items[rank - 1];
    return address - symbol->start < symbol->size ? table->names.data + symbol->name_offset : NULL;
}
