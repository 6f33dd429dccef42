/*
 * The one reader of untrusted bytes. A read past the end yields zero or an empty span and sets
 * `failed`, which stays set, so a record needs one check. Integers are little-endian.
 */
#pragma once

#include "base/span.h"

#include <stdint.h>

struct cursor {
    struct span bytes;
    size_t at;
    bool failed;
};

static inline struct cursor cursor_over(struct span bytes)
{
    return (struct cursor){.bytes = bytes};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return cursor->failed ? 0 : cursor->bytes.size - cursor->at;
}

static inline void cursor_seek(struct cursor *cursor, uint64_t offset)
{
    if (offset > cursor->bytes.size)
        cursor->failed = true;
    else
        cursor->at = offset;
}

static inline struct cursor cursor_at(struct span bytes, uint64_t offset)
{
    struct cursor cursor = cursor_over(bytes);
    cursor_seek(&cursor, offset);
    return cursor;
}

/* What has not been read yet. */
static inline struct span cursor_rest(const struct cursor *cursor)
{
    return span_after(cursor->bytes, cursor->failed ? SIZE_MAX : cursor->at);
}

static inline struct span cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor))
        cursor->failed = true;
    struct span taken = span_head(cursor_rest(cursor), size);
    cursor->at += taken.size;
    return taken;
}

static inline void cursor_skip(struct cursor *cursor, uint64_t size)
{
    cursor_take(cursor, size);
}

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (size > sizeof(value) || size > cursor_left(cursor)) {
        cursor->failed = true;
    } else if (size > 0) {
        memcpy(&value, cursor->bytes.data + cursor->at, size);
        cursor->at += size;
    }
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
    return (uint8_t)cursor_uint(cursor, 1);
}

static inline uint16_t cursor_u16(struct cursor *cursor)
{
    return (uint16_t)cursor_uint(cursor, 2);
}

static inline uint32_t cursor_u32(struct cursor *cursor)
{
    return (uint32_t)cursor_uint(cursor, 4);
}

static inline uint64_t cursor_u64(struct cursor *cursor)
{
    return cursor_uint(cursor, 8);
}

/* The next byte, left unread; -1 at the end. */
static inline int cursor_peek(const struct cursor *cursor)
{
    return cursor_left(cursor) ? (uint8_t)cursor->bytes.data[cursor->at] : -1;
}

/* Reads text if it comes next. */
static inline bool cursor_accept(struct cursor *cursor, const char *text)
{
    bool next = span_starts_with(cursor_rest(cursor), text);
    if (next)
        cursor_skip(cursor, strlen(text));
    return next;
}

/* The integer at an offset; 0 if it is out of bounds. */
static inline uint64_t span_uint(struct span bytes, uint64_t offset, size_t size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_uint(&cursor, size);
}

/* Exactly size bytes at an offset; empty if they are out of bounds. */
static inline struct span span_slice(struct span bytes, uint64_t offset, uint64_t size)
{
    struct cursor cursor = cursor_at(bytes, offset);
    return cursor_take(&cursor, size);
}

/* Whether bytes start with this text and a NUL. It reads no further, however long their string. */
static inline bool span_holds_string(struct span bytes, const char *text)
{
    size_t size = strlen(text) + 1;
    return span_equals(span_head(bytes, size), (struct span){text, size});
}

uint64_t cursor_uleb128(struct cursor *cursor);
int64_t cursor_sleb128(struct cursor *cursor);
/* A string that must end in NUL, without it. */
struct span cursor_string(struct cursor *cursor);

/* Text up to a delimiter, which is skipped, or up to the end. */
struct span cursor_until(struct cursor *cursor, char delimiter);
/* A line without its LF or CRLF, surrounding blanks, or the byte-order mark of a first line. */
struct span cursor_line(struct cursor *cursor);
void cursor_skip_blanks(struct cursor *cursor);
/* Blanks, then text up to the next blank. */
struct span cursor_word(struct cursor *cursor);
/* Blanks, then a number; hexadecimal in either case, with or without 0x. */
uint64_t cursor_hex(struct cursor *cursor);
uint64_t cursor_decimal(struct cursor *cursor);
/* The value of a hexadecimal digit, or -1. */
int hex_digit_value(int character);
