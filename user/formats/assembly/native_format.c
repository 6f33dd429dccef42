#include "formats/assembly/native_format.h"

enum {
    BLOCK_SIZE = 16,
};

/* The first byte's trailing one-bits say how many more bytes there are. */
static uint32_t read_varint(struct cursor *cursor, unsigned *bits)
{
    unsigned more = (unsigned)__builtin_ctz(~(unsigned)span_uint(cursor_rest(cursor), 0, 1));
    *bits = more < 4 ? 7 * (more + 1) : 32;
    cursor->failed |= more > 4;
    return (uint32_t)(cursor_uint(cursor, more + 1) >> (more < 4 ? more + 1 : 8));
}

uint32_t cursor_varint(struct cursor *cursor)
{
    unsigned bits;
    return read_varint(cursor, &bits);
}

static int64_t read_signed_varint(struct cursor *cursor)
{
    unsigned bits;
    int64_t value = read_varint(cursor, &bits);
    return value >> (bits - 1) ? value - ((int64_t)1 << bits) : value;
}

uint32_t sparse_array_count(struct span section)
{
    struct cursor cursor = cursor_over(section);
    return cursor_varint(&cursor) >> 2;
}

struct cursor sparse_array_at(struct span section, uint32_t index)
{
    struct cursor cursor = cursor_over(section);
    uint32_t header = cursor_varint(&cursor);
    size_t base = cursor.at, width = 1U << (header & 3);
    cursor.failed |= index >= header >> 2;
    cursor_skip(&cursor, index / BLOCK_SIZE * width);
    cursor_seek(&cursor, base + cursor_uint(&cursor, width));

    /* Each block is a binary tree over the index's low bits. */
    for (uint32_t bit = BLOCK_SIZE / 2; bit > 0; bit /= 2) {
        size_t node = cursor.at;
        uint32_t value = cursor_varint(&cursor);
        if (index & bit && value & 2) {
            cursor_seek(&cursor, node + (value >> 2));
        } else if (index & bit || !(value & 1)) {
            cursor.failed |= value != index % BLOCK_SIZE << 2; /* a node with one element */
            break;
        }
    }
    return cursor;
}

struct cursor hash_table_entries(struct span section, size_t *end)
{
    struct cursor cursor = cursor_over(section);
    uint8_t header = cursor_u8(&cursor);
    size_t width = 1U << (header & 3);
    cursor.failed |= header >> 2 > 31;
    uint64_t first = cursor_uint(&cursor, width);
    cursor_skip(&cursor, (((uint64_t)1 << (header >> 2 & 31)) - 1) * width);
    *end = 1 + cursor_uint(&cursor, width);
    cursor_seek(&cursor, 1 + first);
    return cursor;
}

struct cursor hash_table_next(struct cursor *entries)
{
    cursor_skip(entries, 1); /* a byte of the hash */
    size_t origin = entries->at;
    struct cursor data = cursor_at(entries->bytes, origin + (uint64_t)read_signed_varint(entries));
    data.failed |= entries->failed;
    return data;
}
