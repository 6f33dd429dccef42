#include "runtimes/mono/mono_spelling.h"

#include "formats/assembly/spelling.h"

/* Offsets and bits, the same in Mono 6.8 and 6.12. */
enum {
    METHOD_TOKEN = 4,
    METHOD_CLASS = 8,
    METHOD_SIGNATURE = 16,
    METHOD_NAME = 24,
    METHOD_BITS = 32,
    METHOD_ARGUMENTS = 72, /* of an inflated one */
    METHOD_IS_DYNAMIC = 1 << 9,
    METHOD_IS_INFLATED = 1 << 12,
    SIGNATURE_COUNT = 8,
    SIGNATURE_PARAMETERS = 16,
    CLASS_OUTER = 48,
    CLASS_IMAGE = 56,
    CLASS_NAME = 64,
    CLASS_NAMESPACE = 72,
    CLASS_TYPE = 176,
    TYPE_ELEMENT = 10,
    TYPE_IS_REFERENCE = 1 << 9, /* after the element and the bit for modifiers */
    ARRAY_RANK = 8,
    INSTANCE_ARGUMENTS = 8,
    ARGUMENTS_COUNT = 4,
    ARGUMENTS_TYPES = 8,
    VARIABLE_NAME = 32,
};

static const char *const wrappers[32] = {
    [1] = "delegate-invoke",
    "delegate-begin-invoke",
    "delegate-end-invoke",
    "runtime-invoke",
    "native-to-managed",
    "managed-to-native",
    "managed-to-managed",
    "remoting-invoke",
    "remoting-invoke-with-check",
    "xdomain-invoke",
    "xdomain-dispatch",
    "ldfld",
    "stfld",
    "synchronized",
    "dynamic-method",
    "castclass",
    "proxy_isinst",
    "stelemref",
    "unbox",
    "ldflda",
    "write-barrier",
    "other",
    "cominterop-invoke",
    "cominterop",
    "alloc",
};

static const char *const primitives[] = {
    [0x01] = "void",
    "bool",
    "char",
    "sbyte",
    "byte",
    "int16",
    "uint16",
    "int",
    "uint",
    "long",
    "ulong",
    "single",
    "double",
    "string",
    [0x16] = "typedbyref",
    [0x18] = "intptr",
    "uintptr",
    [ELEMENT_FUNCTION_POINTER] = "intptr",
    "object",
};

struct reader {
    const struct remote_memory *memory;
    struct speller limits;
    struct buffer *out;
};

static void add_type(struct reader *reader, uint64_t type);

static uint64_t pointer_at(struct reader *reader, uint64_t address)
{
    return remote_pointer(reader->memory, address);
}

/* Whether it added anything. */
static bool add_string_at(struct reader *reader, uint64_t address)
{
    size_t before = reader->out->size;
    reader->limits.failed |=
        before > MAX_NAME_SIZE ||
        !remote_add_string(reader->memory, pointer_at(reader, address), reader->out);
    return reader->out->size > before;
}

static void add_class_name(struct reader *reader, uint64_t class)
{
    if (!speller_enter(&reader->limits))
        return;
    uint64_t outer = pointer_at(reader, class + CLASS_OUTER);
    if (outer) {
        add_class_name(reader, outer);
        buffer_add_byte(reader->out, '/');
    }
    if (add_string_at(reader, class + CLASS_NAMESPACE))
        buffer_add_byte(reader->out, '.');
    reader->limits.failed |= !add_string_at(reader, class + CLASS_NAME);
    speller_leave(&reader->limits);
}

static void add_types(struct reader *reader, uint64_t types, uint64_t count, const char *separator)
{
    for (uint64_t i = 0; i < count && !reader->limits.failed; i++) {
        buffer_add_text(reader->out, i ? separator : "");
        add_type(reader, pointer_at(reader, types + i * sizeof(uint64_t)));
    }
}

static void add_arguments(struct reader *reader, uint64_t arguments)
{
    if (!arguments)
        return;
    buffer_add_byte(reader->out, '<');
    add_types(reader, arguments + ARGUMENTS_TYPES,
              remote_uint(reader->memory, arguments + ARGUMENTS_COUNT, 2), ", ");
    buffer_add_byte(reader->out, '>');
}

static void add_element(struct reader *reader, uint8_t element, uint64_t data)
{
    switch (element) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUE_TYPE:
        /* A class's own type must point back to it. */
        reader->limits.failed |= pointer_at(reader, data + CLASS_TYPE) != data;
        add_class_name(reader, data);
        break;
    case ELEMENT_GENERIC_INSTANCE:
        add_type(reader, pointer_at(reader, data) + CLASS_TYPE);
        add_arguments(reader, pointer_at(reader, data + INSTANCE_ARGUMENTS));
        break;
    case ELEMENT_POINTER:
        add_type(reader, data);
        buffer_add_byte(reader->out, '*');
        break;
    case ELEMENT_VECTOR:
        add_type(reader, data + CLASS_TYPE);
        buffer_add_text(reader->out, "[]");
        break;
    case ELEMENT_ARRAY:
        add_type(reader, pointer_at(reader, data) + CLASS_TYPE);
        spell_array_rank((uint32_t)remote_uint(reader->memory, data + ARRAY_RANK, 1), reader->out);
        break;
    case ELEMENT_CLASS_VARIABLE:
    case ELEMENT_METHOD_VARIABLE:
        add_string_at(reader, data + VARIABLE_NAME);
        break;
    default:
        if (element < COUNT_OF(primitives) && primitives[element])
            buffer_add_text(reader->out, primitives[element]);
        else
            reader->limits.failed = true;
    }
}

static void add_type(struct reader *reader, uint64_t type)
{
    if (reader->limits.failed || !speller_enter(&reader->limits))
        return;
    uint64_t bits = remote_uint(reader->memory, type + TYPE_ELEMENT, 2);
    add_element(reader, (uint8_t)bits, pointer_at(reader, type));
    buffer_add_text(reader->out, bits & TYPE_IS_REFERENCE ? "&" : "");
    speller_leave(&reader->limits);
}

bool mono_spell_method(const struct remote_memory *memory, uint64_t method,
                       struct mono_method_facts *facts, struct buffer *out)
{
    struct reader reader = {.memory = memory, .out = out};
    uint64_t class = remote_pointer(memory, method + METHOD_CLASS);
    uint64_t signature = remote_pointer(memory, method + METHOD_SIGNATURE);
    uint64_t bits = remote_uint(memory, method + METHOD_BITS, 2), wrapper = bits >> 2 & 31;
    *facts = (struct mono_method_facts){
        .token = wrapper ? 0 : (uint32_t)remote_uint(memory, method + METHOD_TOKEN, 4),
        .image = remote_pointer(memory, class + CLASS_IMAGE),
        .name = remote_pointer(memory, method + METHOD_NAME),
        .is_dynamic = bits & METHOD_IS_DYNAMIC};
    if (wrapper && !wrappers[wrapper])
        return false;
    if (wrapper)
        buffer_printf(out, "(wrapper %s) ", wrappers[wrapper]);
    add_type(&reader, remote_pointer(memory, signature));
    buffer_add_byte(out, ' ');
    add_type(&reader, class + CLASS_TYPE);
    buffer_add_byte(out, ':');
    add_string_at(&reader, method + METHOD_NAME);
    if (bits & METHOD_IS_INFLATED)
        add_arguments(&reader, remote_pointer(memory, method + METHOD_ARGUMENTS));
    buffer_add_text(out, " (");
    add_types(&reader, signature + SIGNATURE_PARAMETERS,
              remote_uint(memory, signature + SIGNATURE_COUNT, 2), ",");
    buffer_add_byte(out, ')');
    return !reader.limits.failed && !out->failed;
}

bool mono_spell_vtable(const struct remote_memory *memory, uint64_t vtable, struct buffer *out)
{
    struct reader reader = {.memory = memory, .out = out};
    add_type(&reader, remote_pointer(memory, vtable) + CLASS_TYPE);
    return !reader.limits.failed && !out->failed;
}
