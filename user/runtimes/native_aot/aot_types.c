#include "runtimes/native_aot/aot_types.h"

#include "formats/assembly/spelling.h"
#include "runtimes/native_aot/aot_metadata.h"

/* Offsets in a MethodTable, and the parts of the flags that it starts with. */
enum {
    TABLE_BASE_SIZE = 4,
    TABLE_ELEMENT = 8,
    TABLE_SLOT_COUNT = 16,
    TABLE_INTERFACE_COUNT = 18,
    TABLE_SLOTS = 24,
    MAX_OPTIONAL_FIELDS = 8,
    FLAG_KIND = 0x30000,
    KIND_GENERIC_DEFINITION = 0x30000,
    FLAG_IS_GENERIC = 0x2000000,
    FLAG_SHAPE_SHIFT = 26,
    SHAPE_ARRAY = 0x17,
    SHAPE_VECTOR = 0x18,
    SHAPE_POINTER = 0x1a,
    VECTOR_BASE_SIZE = 24,
};

struct reader {
    const struct aot_image *image;
    const struct remote_memory *memory;
    uint64_t bias;
    struct speller limits;
    struct buffer *out;
};

static void add_table(struct reader *reader, uint64_t table);

static uint64_t follow(const struct reader *reader, uint64_t place)
{
    return place + (uint64_t)(int64_t)(int32_t)remote_uint(reader->memory, place, 4);
}

static uint32_t token_of(const struct reader *reader, uint64_t table)
{
    return (uint32_t)id_map_get(&reader->image->types, table - reader->bias);
}

static uint32_t arity_of(struct span name)
{
    uint32_t arity = 0;
    for (struct cursor text = cursor_over(name); cursor_left(&text);) {
        cursor_until(&text, '`');
        arity += (uint32_t)cursor_decimal(&text);
    }
    return arity;
}

/*
 * Which optional fields follow the slots differs between releases. The one that leads to a generic
 * definition is followed by that for the arguments: a list, or the only one.
 */
static void add_instance(struct reader *reader, uint64_t table)
{
    const struct remote_memory *memory = reader->memory;
    uint64_t field = table + TABLE_SLOTS +
                     8 * (remote_uint(memory, table + TABLE_SLOT_COUNT, 2) +
                          remote_uint(memory, table + TABLE_INTERFACE_COUNT, 2));
    for (int i = 0; i < MAX_OPTIONAL_FIELDS; i++, field += 4) {
        uint64_t definition = follow(reader, field), arguments = follow(reader, field + 4);
        if (!token_of(reader, definition) ||
            (remote_uint(memory, definition, 4) & FLAG_KIND) != KIND_GENERIC_DEFINITION)
            continue;
        size_t start = reader->out->size;
        add_table(reader, definition);
        uint32_t arity = arity_of(span_after(buffer_span(reader->out), start));
        for (uint64_t index = 0; index < arity && !reader->limits.failed; index++) {
            buffer_add_byte(reader->out, index ? ',' : '[');
            add_table(reader, arity == 1 ? arguments : follow(reader, arguments + 4 * index));
        }
        buffer_add_text(reader->out, arity ? "]" : "");
        return;
    }
    reader->limits.failed = true;
}

static void add_table(struct reader *reader, uint64_t table)
{
    if (reader->limits.failed || !speller_enter(&reader->limits))
        return;
    const struct remote_memory *memory = reader->memory;
    uint64_t flags = remote_uint(memory, table, 4), shape = flags >> FLAG_SHAPE_SHIFT & 0x1f;
    if (token_of(reader, table)) {
        reader->limits.failed |=
            !aot_metadata_spell_type(reader->image, token_of(reader, table), reader->out);
    } else if (shape == SHAPE_VECTOR || shape == SHAPE_POINTER) {
        add_table(reader, remote_pointer(memory, table + TABLE_ELEMENT));
        buffer_add_text(reader->out, shape == SHAPE_VECTOR ? "[]" : "*");
    } else if (shape == SHAPE_ARRAY) { /* an object has a length and a bound for each dimension */
        add_table(reader, remote_pointer(memory, table + TABLE_ELEMENT));
        spell_array_rank(
            (uint32_t)(remote_uint(memory, table + TABLE_BASE_SIZE, 4) - VECTOR_BASE_SIZE) / 8,
            reader->out);
    } else if (flags & FLAG_IS_GENERIC) {
        add_instance(reader, table);
    } else {
        reader->limits.failed = true;
    }
    reader->limits.failed |= reader->out->size > MAX_NAME_SIZE;
    speller_leave(&reader->limits);
}

bool aot_spell_method_table(const struct aot_image *image, const struct remote_memory *memory,
                            uint64_t bias, uint64_t table, struct buffer *out)
{
    struct reader reader = {.image = image, .memory = memory, .bias = bias, .out = out};
    add_table(&reader, table);
    return !reader.limits.failed && !out->failed;
}
