#include "base/buffer.h"

#include "base/vector.h"

#include <stdio.h>

enum {
    FIRST_CAPACITY = 240, /* holds most names */
};

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *buffer_reserve(struct buffer *buffer, size_t size)
{
    size_t needed = buffer->size + size + 1;
    if (buffer->failed || needed <= size ||
        ((!buffer->data || needed > buffer->capacity) &&
         !vector_grow(&buffer->data, &buffer->capacity,
                      needed < FIRST_CAPACITY ? FIRST_CAPACITY : needed, 1))) {
        buffer->failed = true;
        return NULL;
    }
    buffer->data[buffer->size] = '\0';
    return buffer->data + buffer->size;
}

void buffer_truncate(struct buffer *buffer, size_t size)
{
    if (size < buffer->size) {
        buffer->size = size;
        buffer->data[size] = '\0';
    }
}

void buffer_add_hex(struct buffer *buffer, struct span bytes)
{
    for (size_t i = 0; i < 2 * bytes.size; i++)
        buffer_add_byte(buffer, "0123456789abcdef"[bytes.data[i / 2] >> (i % 2 ? 0 : 4) & 15]);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
{
    char *text;
    int size = vasprintf(&text, format, arguments);
    if (size < 0) {
        buffer->failed = true;
        return;
    }
    buffer_add(buffer, (struct span){text, (size_t)size});
    free(text);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

struct span buffer_span(const struct buffer *buffer)
{
    return (struct span){buffer_text(buffer), buffer->failed ? 0 : buffer->size};
}

const char *buffer_text(const struct buffer *buffer)
{
    return buffer->data && !buffer->failed ? buffer->data : "";
}
