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

/* Its lines start with ASCII digits, so UTF-16 shows in the first of them even without its mark. */
const char *perf_map_problem(struct span start)
{
    uint64_t first = span_uint(start, 0, 4);
    bool is_wide = (uint16_t)first == 0xfeff || (uint16_t)first == 0xfffe ||
                   (first && (!(first & 0xff00ff00) || !(first & 0x00ff00ff)));
    if (is_wide)
        return "it is in UTF-16 or UTF-32; write it in UTF-8";
    if (!span_contains(start, "\n") && span_contains(span_head(start, start.size - 1), "\r"))
        return "its lines end in CR alone; end them in LF";
    return NULL;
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
