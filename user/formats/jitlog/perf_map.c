#include "formats/jitlog/perf_map.h"

#include "base/cursor.h"

static uint64_t read_hex_word(struct cursor *cursor)
{
    struct cursor word = cursor_over(cursor_word(cursor));
    uint64_t value = cursor_hex(&word);
    cursor->failed |= word.failed || cursor_left(&word);
    return value;
}

bool map_row_read(struct span line, struct map_row *row)
{
    struct cursor cursor = cursor_over(line);
    row->start = read_hex_word(&cursor);
    row->size = read_hex_word(&cursor);
    cursor_skip_blanks(&cursor);
    row->name = cursor_rest(&cursor);
    return row->name.size > 0;
}

size_t perf_map_read(struct span text, struct code_log *log, uint64_t *refused)
{
    size_t last_break = span_find_last(text, '\n');
    struct cursor cursor =
        cursor_over(span_head(text, last_break < text.size ? last_break + 1 : 0));
    while (cursor_left(&cursor)) {
        struct span line = cursor_line(&cursor);
        struct map_row row;
        if (line.size &&
            !(map_row_read(line, &row) && code_log_add(log, row.start, row.size, 0, row.name)))
            ++*refused;
    }
    return cursor.at;
}
