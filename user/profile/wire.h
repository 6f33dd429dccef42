/* Writes and reads protocol buffers' wire format. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5,
};

void wire_add_varint(struct buffer *out, uint64_t value);
/* Zero is left out. */
void wire_add_number(struct buffer *out, unsigned field, uint64_t value);
void wire_add_bytes(struct buffer *out, unsigned field, struct span bytes);
/* Empties the message, ready for the next. */
void wire_add_message(struct buffer *out, unsigned field, struct buffer *message);

struct wire_field {
    uint64_t number;
    enum wire_type type;
    uint64_t value;    /* of a varint; else the size */
    struct span bytes; /* the content, without its size */
};

/* False at the end of the message, and on a fault, which sets `failed`. */
static inline bool wire_next(struct cursor *message, struct wire_field *field)
{
    if (!cursor_left(message))
        return false;
    uint64_t key = cursor_uleb128(message);
    *field = (struct wire_field){.number = key >> 3, .type = key & 7};
    struct span rest = cursor_rest(message);
    switch (field->number ? key & 7 : UINT64_MAX) {
    case WIRE_VARINT:
        field->value = cursor_uleb128(message);
        field->bytes = span_head(rest, rest.size - cursor_left(message));
        return !message->failed;
    case WIRE_BYTES:
        field->value = cursor_uleb128(message);
        break;
    case WIRE_FIXED64:
        field->value = 8;
        break;
    case WIRE_FIXED32:
        field->value = 4;
        break;
    default:
        message->failed = true;
    }
    field->bytes = cursor_take(message, field->value);
    return !message->failed;
}

/* The values of a repeated integer field, packed or not. */
static inline struct cursor wire_integers(struct wire_field field)
{
    return (struct cursor){.bytes = field.bytes,
                           .failed = field.type != WIRE_VARINT && field.type != WIRE_BYTES};
}
