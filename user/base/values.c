#include "base/values.h"

#include "base/clock.h"
#include "base/cursor.h"

#include <ctype.h>

#define LONGEST_DURATION (1e9 * SECOND)
#define LARGEST_QUANTITY 0x1p62
#define FINEST_SCALE 1e18 /* later digits of a fraction change nothing */

/* A list of them ends in a zeroed one. */
struct unit {
    int64_t size;
    const char *names[6]; /* up to a NULL */
};

static const struct unit time_units[] = {
    {MILLISECOND / 1000, {"us"}},
    {MILLISECOND, {"ms", "msec"}},
    {SECOND, {"s", "sec", "secs", "second", "seconds"}},
    {60 * SECOND, {"m", "min", "mins", "minute", "minutes"}},
    {3600 * SECOND, {"h", "hr", "hrs", "hour", "hours"}},
    {86400 * SECOND, {"d", "day", "days"}},
    {0},
};

static const struct unit size_units[] = {
    {1, {"b"}},
    {INT64_C(1) << 10, {"k", "kb", "ki", "kib"}},
    {INT64_C(1) << 20, {"m", "mb", "mi", "mib"}},
    {INT64_C(1) << 30, {"g", "gb", "gi", "gib"}},
    {INT64_C(1) << 40, {"t", "tb", "ti", "tib"}},
    {0},
};

static const struct unit frequency_units[] = {{1, {"hz"}}, {1000, {"khz"}}, {0}};

bool value_is(struct span text, const char *word)
{
    return span_equals_in_any_case(text, span_from(word));
}

bool value_ends_with(struct span text, const char *ending)
{
    size_t size = strlen(ending);
    return text.size >= size && value_is(span_after(text, text.size - size), ending);
}

bool value_has_unit(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (isalpha((unsigned char)text.data[i]))
            return true;
    return false;
}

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
    double scale = 1;
    cursor->failed |= !isdigit(cursor_peek(cursor));
    for (; isdigit(cursor_peek(cursor)); cursor_skip(cursor, 1))
        if (scale < FINEST_SCALE) {
            value = value * 10 + (cursor_peek(cursor) - '0');
            scale *= 10;
        }
    return value / scale; /* rounded once */
}

/* The size of the unit that comes next; 0 if none does. An unknown one fails the cursor. */
static int64_t read_unit(struct cursor *cursor, const struct unit *units)
{
    cursor_skip_blanks(cursor);
    size_t start = cursor->at;
    while (isalpha(cursor_peek(cursor)))
        cursor_skip(cursor, 1);
    struct span word = span_slice(cursor->bytes, start, cursor->at - start);
    for (; units->size; units++)
        for (const char *const *name = units->names; *name; name++)
            if (value_is(word, *name))
                return units->size;
    cursor->failed |= word.size > 0;
    return 0;
}

bool value_read_duration(struct span text, int64_t *duration)
{
    struct cursor cursor = cursor_over(text);
    double total = 0;
    for (bool is_first = true; is_first || cursor_left(&cursor); is_first = false) {
        double amount = read_fraction(&cursor);
        int64_t unit = read_unit(&cursor, time_units);
        cursor.failed |= !unit && (!is_first || cursor_left(&cursor));
        total += amount * (double)(unit ? unit : SECOND);
    }
    if (cursor.failed || total < 1 || total > LONGEST_DURATION)
        return false;
    *duration = (int64_t)(total + 0.5);
    return true;
}

/* A fraction needs a unit. */
static bool read_quantity(struct span text, const struct unit *units, uint64_t *quantity)
{
    struct cursor cursor = cursor_over(text);
    double amount = read_fraction(&cursor);
    int64_t unit = read_unit(&cursor, units);
    amount *= unit ? (double)unit : 1;
    if (cursor.failed || cursor_left(&cursor) || (unit <= 1 && span_contains(text, ".")) ||
        amount < 1 || amount > LARGEST_QUANTITY)
        return false;
    *quantity = (uint64_t)(amount + 0.5);
    return true;
}

bool value_read_size(struct span text, uint64_t *size)
{
    return read_quantity(text, size_units, size);
}

bool value_read_frequency(struct span text, uint64_t *hertz)
{
    return read_quantity(text, frequency_units, hertz);
}

bool value_read_percent(struct span text, double *percent)
{
    struct cursor cursor = cursor_over(span_without_suffix(text, "%"));
    *percent = read_fraction(&cursor);
    cursor_skip_blanks(&cursor);
    return !cursor.failed && !cursor_left(&cursor);
}
