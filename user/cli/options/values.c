#include "cli/options/values.h"

#include "base/clock.h"
#include "base/cursor.h"

#define LONGEST_DURATION (1e9 * SECOND)

bool value_read_number(struct span text, uint64_t lowest, uint64_t highest, uint64_t *number)
{
    struct cursor cursor = cursor_over(text);
    *number = cursor_decimal(&cursor);
    return !cursor.failed && !cursor_left(&cursor) && *number >= lowest && *number <= highest;
}

static double read_fraction(struct cursor *cursor)
{
    double value = cursor_peek(cursor) == '.' ? 0 : (double)cursor_decimal(cursor);
    if (!cursor_accept(cursor, "."))
        return value;
    size_t start = cursor->at;
    double fraction = (double)cursor_decimal(cursor), scale = 1;
    for (size_t i = start; i < cursor->at; i++)
        scale *= 10;
    return (value * scale + fraction) / scale; /* rounded once */
}

/* 0 if no unit comes next. */
static int64_t read_time_unit(struct cursor *cursor)
{
    if (cursor_accept(cursor, "ms"))
        return MILLISECOND;
    if (cursor_accept(cursor, "s"))
        return SECOND;
    if (cursor_accept(cursor, "m"))
        return 60 * SECOND;
    return cursor_accept(cursor, "h") ? 3600 * SECOND : 0;
}

bool value_read_duration(struct span text, int64_t *duration)
{
    struct cursor cursor = cursor_over(text);
    double total = 0;
    for (bool is_first = true; is_first || cursor_left(&cursor); is_first = false) {
        double amount = read_fraction(&cursor);
        int64_t unit = read_time_unit(&cursor);
        cursor.failed |= !unit && (!is_first || cursor_left(&cursor));
        total += amount * (double)(unit ? unit : SECOND);
    }
    if (cursor.failed || total < 1 || total > LONGEST_DURATION)
        return false;
    *duration = (int64_t)(total + 0.5);
    return true;
}

bool value_read_size(struct span text, uint64_t *size)
{
    int suffix = (int)span_uint(text, text.size - 1, 1) | 0x20;
    unsigned shift = suffix == 'k' ? 10 : suffix == 'm' ? 20 : suffix == 'g' ? 30 : 0;
    if (!value_read_number(span_head(text, text.size - (shift > 0)), 1, UINT32_MAX, size))
        return false;
    *size <<= shift;
    return true;
}

bool value_read_percent(struct span text, double *percent)
{
    struct cursor cursor = cursor_over(span_without_suffix(text, "%"));
    *percent = read_fraction(&cursor);
    return !cursor.failed && !cursor_left(&cursor);
}
