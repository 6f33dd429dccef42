/* Growable bytes or text. Running out of memory sets `failed`, which stays set: check once, at the
 * end. */
#pragma once

#include "base/span.h"

#include <stdarg.h>
#include <stdint.h>

struct buffer {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Declares an empty buffer that is freed when its scope ends. */
#define SCOPED_BUFFER(name) __attribute__((cleanup(buffer_free))) struct buffer name = {0}

void buffer_free(struct buffer *buffer);
/* Room for size more bytes, which the caller fills and then passes to buffer_commit; or NULL. */
char *buffer_reserve(struct buffer *buffer, size_t size);
void buffer_truncate(struct buffer *buffer, size_t size);

static inline void buffer_commit(struct buffer *buffer, size_t size)
{
    buffer->size += size;
    buffer->data[buffer->size] = '\0';
}

static inline void buffer_add(struct buffer *buffer, struct span bytes)
{
    bool has_room = buffer->data && !buffer->failed && bytes.size < buffer->capacity - buffer->size;
    if (bytes.size && (has_room || buffer_reserve(buffer, bytes.size))) {
        memcpy(buffer->data + buffer->size, bytes.data, bytes.size);
        buffer_commit(buffer, bytes.size);
    }
}

static inline void buffer_add_text(struct buffer *buffer, const char *text)
{
    buffer_add(buffer, span_from(text));
}

/* Little-endian, of up to 8 bytes. */
static inline void buffer_add_uint(struct buffer *buffer, uint64_t value, size_t size)
{
    buffer_add(buffer, span_head(SPAN_OF(value), size));
}

static inline void buffer_add_byte(struct buffer *buffer, int byte)
{
    buffer_add_uint(buffer, (uint64_t)byte, 1);
}

void buffer_add_hex(struct buffer *buffer, struct span bytes);
__attribute__((format(printf, 2, 3))) void buffer_printf(struct buffer *buffer, const char *format,
                                                         ...);
__attribute__((format(printf, 2, 0))) void buffer_vprintf(struct buffer *buffer, const char *format,
                                                          va_list arguments);

/* Both are empty after a failure, never a part of what was added. */
struct span buffer_span(const struct buffer *buffer);
const char *buffer_text(const struct buffer *buffer);
