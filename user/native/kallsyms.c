#include "native/kallsyms.h"

#include "base/cursor.h"

enum {
    /* The list has no sizes. Past this distance, an address is in code that it does not list. */
    MAX_FUNCTION_SIZE = 64 * 1024,
};

bool kallsyms_read(struct span text, struct symbol_table *table)
{
    for (struct cursor lines = cursor_over(text); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        uint64_t address = cursor_hex(&line);
        struct span type = cursor_word(&line), name = cursor_word(&line);
        if (!address || type.size != 1 || !name.size || span_starts_with(name, "__pfx_"))
            continue;
        bool is_code = (type.data[0] | 0x20) == 't' || (type.data[0] | 0x20) == 'w';
        bool is_marker = span_is(name, "_etext") || span_is(name, "_einittext") ||
                         span_ends_with(name, "_text_start") || span_ends_with(name, "_text_end");
        /* Data and section markers name nothing, but end the function before them. */
        bool names_code = is_code && !is_marker;
        unsigned rank = names_code ? 1 + (type.data[0] == 'T') + (name.data[0] != '_') : 0;
        if (!symbol_table_add(table, address, names_code ? MAX_FUNCTION_SIZE : 0,
                              names_code ? name : span_from(""), rank))
            return false;
    }
    symbol_table_sort(table);
    return true;
}

uint64_t kallsyms_find(struct span text, const char *name)
{
    for (struct cursor lines = cursor_over(text); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        uint64_t address = cursor_hex(&line);
        cursor_word(&line);
        if (span_is(cursor_word(&line), name))
            return address;
    }
    return 0;
}
