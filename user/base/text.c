#include "base/text.h"

#include "base/cursor.h"

enum {
    REPLACEMENT = 0xfffd,
};

static bool is_surrogate(uint32_t code)
{
    return code >= 0xd800 && code <= 0xdfff;
}

static void add_code_point(struct buffer *out, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    buffer_add_byte(out, (int)(leads[trailing] | code >> (6 * trailing)));
    while (trailing-- > 0)
        buffer_add_byte(out, (int)(0x80 | (code >> (6 * trailing) & 0x3f)));
}

/*
 * Unicode's Bidi_Control characters reorder what follows them on a line, its separators break the
 * line, and the others are invisible. Joiners stay: Persian and emoji are spelled with them.
 */
static bool deceives(uint32_t code)
{
    static const uint32_t ranges[][2] = {
        {0x00ad, 0x00ad}, {0x061c, 0x061c}, {0x180e, 0x180e}, {0x200b, 0x200b}, {0x200e, 0x200f},
        {0x2028, 0x202e}, {0x2060, 0x206f}, {0xfeff, 0xfeff}, {0xfff9, 0xfffb}, {0xe0000, 0xe007f},
    };
    for (size_t i = 0; i < COUNT_OF(ranges) && code >= ranges[i][0]; i++)
        if (code <= ranges[i][1])
            return true;
    return false;
}

/* The size of the printable character that text starts with, or 0. */
static size_t printable_size(struct span text)
{
    static const uint32_t smallest[] = {0x20, 0xa0, 0x800, 0x10000};
    struct cursor cursor = cursor_over(text);
    uint32_t code = cursor_u8(&cursor);
    if (code >= 0x7f && (code < 0xc0 || code >= 0xf8))
        return 0;
    size_t trailing = (size_t)(code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);
    if (trailing)
        code &= 0x3fU >> trailing;
    for (size_t i = 0; i < trailing; i++) {
        uint8_t byte = cursor_u8(&cursor);
        if ((byte & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (byte & 0x3f);
    }
    bool is_valid = code >= smallest[trailing] && code <= 0x10ffff && !is_surrogate(code);
    return is_valid && !deceives(code) ? trailing + 1 : 0;
}

/* Eight bytes at once: one below a blank borrows, and one above a tilde carries, into its top bit.
 */
static bool is_plain_ascii(uint64_t bytes)
{
    const uint64_t ones = 0x0101010101010101;
    return ((bytes | (bytes - ones * ' ') | (bytes + ones)) & ones * 0x80) == 0;
}

void text_add_printable(struct buffer *out, struct span text)
{
    while (text.size > 0) {
        size_t run = 0;
        while (is_plain_ascii(span_uint(text, run, 8)))
            run += 8;
        for (size_t size; (size = printable_size(span_after(text, run))) > 0;)
            run += size;
        buffer_add(out, span_head(text, run));
        if (run < text.size)
            add_code_point(out, REPLACEMENT);
        text = span_after(text, run + 1);
    }
}

void text_add_utf16(struct buffer *out, struct span units)
{
    struct cursor cursor = cursor_over(units);
    for (uint32_t code; (code = cursor_u16(&cursor)) != 0;) {
        uint64_t next = span_uint(cursor_rest(&cursor), 0, 2);
        if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00)
            code = 0x10000 + ((code & 0x3ff) << 10 | (cursor_u16(&cursor) & 0x3ff));
        add_code_point(out, is_surrogate(code) ? REPLACEMENT : code);
    }
}

void text_add_bytes(struct buffer *out, int64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    buffer_printf(out, "%.*f %s", unit > 0, value, units[unit]);
}

void text_add_duration(struct buffer *out, int64_t nanoseconds)
{
    if (nanoseconds < 999500000)
        buffer_printf(out, "%.0f ms", (double)nanoseconds / 1e6);
    else
        buffer_printf(out, "%.2f s", (double)nanoseconds / 1e9);
}

bool text_starts_with_any(struct span text, const char *prefixes)
{
    for (struct cursor list = cursor_over(span_from(prefixes)); cursor_left(&list);) {
        struct span prefix = cursor_until(&list, ' ');
        if (span_equals(span_head(text, prefix.size), prefix))
            return true;
    }
    return false;
}
