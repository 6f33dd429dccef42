#include "base/json.h"

#include "base/cursor.h"
#include "base/text.h"

static void add_line(struct buffer *out, struct span line)
{
    SCOPED_BUFFER(printable);
    text_add_printable(&printable, line);
    out->failed |= printable.failed;
    for (const char *rest = buffer_text(&printable); *rest;) {
        size_t run = strcspn(rest, "\"\\<");
        buffer_add(out, (struct span){rest, run});
        rest += run;
        if (*rest)
            buffer_add_text(out, *rest == '<' ? "\\u003c" : *rest == '"' ? "\\\"" : "\\\\");
        rest += *rest != '\0';
    }
}

void json_add_string(struct buffer *out, struct span text)
{
    buffer_add_byte(out, '"');
    for (struct cursor lines = cursor_over(text); cursor_left(&lines);) {
        size_t start = lines.at;
        struct span line = cursor_until(&lines, '\n');
        add_line(out, line);
        if (lines.at > start + line.size)
            buffer_add_text(out, "\\n");
    }
    buffer_add_byte(out, '"');
}

void json_add_integer(struct buffer *out, uint64_t value)
{
    char digits[20];
    size_t start = sizeof(digits);
    do
        digits[--start] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_add(out, span_after(SPAN_OF(digits), start));
}

void json_separate(struct buffer *out)
{
    struct span text = buffer_span(out);
    if (!span_ends_with(text, "[") && !span_ends_with(text, "{"))
        buffer_add_byte(out, ',');
}
