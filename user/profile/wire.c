#include "profile/wire.h"

void wire_add_varint(struct buffer *out, uint64_t value)
{
    char bytes[10];
    size_t size = 0;
    for (; value >= 0x80; value >>= 7)
        bytes[size++] = (char)(value | 0x80);
    bytes[size++] = (char)value;
    buffer_add(out, (struct span){bytes, size});
}

void wire_add_number(struct buffer *out, unsigned field, uint64_t value)
{
    if (value) {
        wire_add_varint(out, field << 3 | WIRE_VARINT);
        wire_add_varint(out, value);
    }
}

void wire_add_bytes(struct buffer *out, unsigned field, struct span bytes)
{
    wire_add_varint(out, field << 3 | WIRE_BYTES);
    wire_add_varint(out, bytes.size);
    buffer_add(out, bytes);
}

void wire_add_message(struct buffer *out, unsigned field, struct buffer *message)
{
    wire_add_bytes(out, field, buffer_span(message));
    out->failed |= message->failed;
    buffer_truncate(message, 0);
}
