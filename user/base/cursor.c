#include "base/cursor.h"

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (is_signed && (byte & 0x40) && shift + 7 < 64)
            value |= UINT64_MAX << (shift + 7);
        return cursor->failed ? 0 : value;
    }
    cursor->failed = true;
    return 0;
}

uint64_t cursor_uleb128(struct cursor *cursor)
{
    return read_leb128(cursor, false);
}

int64_t cursor_sleb128(struct cursor *cursor)
{
    return (int64_t)read_leb128(cursor, true);
}

struct span cursor_until(struct cursor *cursor, char delimiter)
{
    struct span rest = cursor_rest(cursor);
    const char *end = memchr(rest.data, delimiter, rest.size);
    struct span text = cursor_take(cursor, end ? (size_t)(end - rest.data) : rest.size);
    if (end)
        cursor_skip(cursor, 1);
    return text;
}

struct span cursor_string(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    struct span text = cursor_until(cursor, '\0');
    if (text.size < left)
        return text;
    cursor->failed = true;
    return span_from("");
}

static bool is_blank(int character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

void cursor_skip_blanks(struct cursor *cursor)
{
    while (is_blank(cursor_peek(cursor)))
        cursor_skip(cursor, 1);
}

struct span cursor_line(struct cursor *cursor)
{
    if (cursor->at == 0)
        cursor_accept(cursor, "\xef\xbb\xbf");
    cursor_skip_blanks(cursor);
    struct span line = cursor_until(cursor, '\n');
    while (line.size > 0 && is_blank(line.data[line.size - 1]))
        line.size--;
    return line;
}

struct span cursor_word(struct cursor *cursor)
{
    cursor_skip_blanks(cursor);
    struct span rest = cursor_rest(cursor);
    size_t size = 0;
    while (size < rest.size && !is_blank(rest.data[size]) && rest.data[size] != '\n')
        size++;
    return cursor_take(cursor, size);
}

int hex_digit_value(int character)
{
    if (character >= '0' && character <= '9')
        return character - '0';
    character |= 0x20;
    return character >= 'a' && character <= 'f' ? character - 'a' + 10 : -1;
}

static uint64_t read_digits(struct cursor *cursor, int base)
{
    uint64_t value = 0;
    size_t start = cursor->at;
    for (int digit; (digit = hex_digit_value(cursor_peek(cursor))) >= 0 && digit < base;) {
        cursor->at++;
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit, &value))
            cursor->failed = true;
    }
    if (cursor->at == start)
        cursor->failed = true;
    return cursor->failed ? 0 : value;
}

uint64_t cursor_hex(struct cursor *cursor)
{
    cursor_skip_blanks(cursor);
    if (!cursor_accept(cursor, "0x"))
        cursor_accept(cursor, "0X");
    return read_digits(cursor, 16);
}

uint64_t cursor_decimal(struct cursor *cursor)
{
    cursor_skip_blanks(cursor);
    return read_digits(cursor, 10);
}
