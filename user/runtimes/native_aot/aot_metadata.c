#include "runtimes/native_aot/aot_metadata.h"

#include "base/allowance.h"
#include "formats/assembly/native_format.h"
#include "formats/assembly/spelling.h"

enum record_kind {
    RECORD_ARRAY = 0x01,
    RECORD_BY_REFERENCE = 0x02,
    RECORD_STRING = 0x1a,
    RECORD_FUNCTION_POINTER = 0x25,
    RECORD_METHOD_VARIABLE = 0x2c,
    RECORD_MODIFIED_TYPE = 0x2d,
    RECORD_NAMESPACE_DEFINITION = 0x2f,
    RECORD_NAMESPACE_REFERENCE = 0x30,
    RECORD_POINTER = 0x32,
    RECORD_VECTOR = 0x37,
    RECORD_SCOPE_DEFINITION = 0x38,
    RECORD_SCOPE_REFERENCE = 0x39,
    RECORD_TYPE_DEFINITION = 0x3a,
    RECORD_INSTANCE = 0x3c,
    RECORD_TYPE_REFERENCE = 0x3d,
    RECORD_TYPE_SPECIFICATION = 0x3e,
    RECORD_TYPE_VARIABLE = 0x3f,
};

enum {
    MAX_IDENTIFIER_SIZE = 2048,
    MAX_MEMBERS = 0xffff, /* of one kind, in a type */
};

struct handle {
    uint32_t kind, offset;
};

struct reader {
    const struct aot_image *image;
    struct speller limits; /* with the arguments that variables stand for */
    struct span assembly;  /* of the first type that was spelled */
};

struct definition {
    uint32_t space, name, outer;
    struct cursor lists; /* nested types, methods, fields, properties, events, generic parameters */
};

static void add_type(struct reader *reader, struct handle type, struct buffer *out,
                     struct type_list *arguments);

static struct cursor record_at(const struct aot_image *image, uint32_t offset)
{
    return cursor_at(image->tables[AOT_METADATA].bytes, offset);
}

static struct handle handle_of(const struct aot_image *image, uint32_t token)
{
    return (struct handle){token >> (32 - image->kind_bits),
                           token & UINT32_MAX >> image->kind_bits};
}

static struct handle read_handle(const struct aot_image *image, struct cursor *record)
{
    uint32_t value = cursor_varint(record);
    return (struct handle){value & ((1U << image->kind_bits) - 1), value >> image->kind_bits};
}

static void skip_fields(struct cursor *record, uint32_t count)
{
    for (; count > 0 && !record->failed; count--)
        cursor_varint(record);
}

static void skip_list(struct cursor *record, uint32_t longest)
{
    uint32_t count = cursor_varint(record);
    record->failed |= count > longest;
    skip_fields(record, count);
}

static struct span string_at(const struct aot_image *image, uint32_t offset)
{
    struct cursor record = record_at(image, offset);
    uint32_t size = offset ? cursor_varint(&record) : 0;
    return cursor_take(&record, size <= MAX_IDENTIFIER_SIZE ? size : 0);
}

static struct definition read_definition(const struct aot_image *image, uint32_t offset)
{
    struct cursor record = record_at(image, offset);
    struct definition type;
    skip_fields(&record, 2); /* flags, base */
    type.space = cursor_varint(&record);
    type.name = cursor_varint(&record);
    skip_fields(&record, 2); /* size, packing */
    type.outer = cursor_varint(&record);
    type.lists = record;
    return type;
}

static struct cursor generic_parameters(struct definition type)
{
    for (int i = 0; i < 5; i++)
        skip_list(&type.lists, MAX_MEMBERS);
    return type.lists;
}

/* Adds each part with a dot after it. */
static void add_namespace(struct reader *reader, struct handle space, struct buffer *out)
{
    struct cursor record = record_at(reader->image, space.offset);
    struct handle parent = read_handle(reader->image, &record); /* or a scope's flags */
    struct span name = string_at(reader->image, cursor_varint(&record));
    if (space.kind == RECORD_SCOPE_DEFINITION || space.kind == RECORD_SCOPE_REFERENCE) {
        reader->assembly = reader->assembly.size ? reader->assembly : name;
    } else if (space.kind != RECORD_NAMESPACE_DEFINITION &&
               space.kind != RECORD_NAMESPACE_REFERENCE) {
        reader->limits.failed = true;
    } else if (speller_enter(&reader->limits)) {
        add_namespace(reader, parent, out);
        name_add_escaped(out, name);
        buffer_add_text(out, name.size ? "." : "");
        speller_leave(&reader->limits);
    }
}

static void add_named(struct reader *reader, struct handle parent, uint32_t name,
                      struct buffer *out)
{
    if (parent.kind == RECORD_TYPE_DEFINITION || parent.kind == RECORD_TYPE_REFERENCE) {
        add_type(reader, parent, out, NULL);
        buffer_add_byte(out, '+');
    } else {
        add_namespace(reader, parent, out);
    }
    struct span text = string_at(reader->image, name);
    name_add_escaped(out, text);
    reader->limits.failed |= !text.size;
}

static void read_types(struct reader *reader, struct cursor *record, struct type_list *list)
{
    uint32_t count = cursor_varint(record);
    reader->limits.failed |= count > MAX_TYPE_LIST - list->count;
    for (; count > 0 && !reader->limits.failed; count--) {
        add_type(reader, read_handle(reader->image, record), &list->text, NULL);
        type_list_end_item(list);
        reader->limits.failed |= list->text.failed;
    }
}

static void read_parameter_records(struct reader *reader, struct cursor list,
                                   struct type_list *names)
{
    for (uint32_t count = cursor_varint(&list); count > 0 && names->count < MAX_TYPE_LIST;
         count--) {
        struct cursor record = record_at(reader->image, cursor_varint(&list));
        skip_fields(&record, 3); /* number, flags, kind */
        name_add_escaped(&names->text, string_at(reader->image, cursor_varint(&record)));
        type_list_end_item(names);
    }
    reader->limits.failed |= list.failed || names->text.failed;
}

static void add_definition(struct reader *reader, uint32_t offset, struct buffer *out,
                           struct type_list *arguments)
{
    struct definition type = read_definition(reader->image, offset);
    add_named(reader,
              type.outer ? (struct handle){RECORD_TYPE_DEFINITION, type.outer}
                         : (struct handle){RECORD_NAMESPACE_DEFINITION, type.space},
              type.name, out);
    if (arguments) {
        read_parameter_records(reader, generic_parameters(type), arguments);
        spell_arguments(arguments, out);
    }
}

static void add_instance(struct reader *reader, struct cursor *record, struct buffer *out,
                         struct type_list *kept)
{
    struct type_list own = {0}, *arguments = kept ? kept : &own;
    add_type(reader, read_handle(reader->image, record), out, NULL);
    read_types(reader, record, arguments);
    spell_arguments(arguments, out);
    buffer_free(&own.text);
}

static void add_variable(const struct type_list *known, uint32_t index, const char *mark,
                         struct buffer *out)
{
    if (known && index < known->count)
        buffer_add(out, type_list_range(known, index, index + 1));
    else
        buffer_printf(out, "%s%u", mark, index);
}

/* Adds the result to one text, and the parameters in their brackets to another. */
static void add_signature(struct reader *reader, uint32_t offset, struct buffer *result,
                          struct buffer *out)
{
    struct cursor record = record_at(reader->image, offset);
    struct type_list parameters = {0};
    skip_fields(&record, 2); /* convention, generic arity */
    add_type(reader, read_handle(reader->image, &record), result, NULL);
    buffer_add_byte(result, ' ');
    read_types(reader, &record, &parameters);
    buffer_printf(out, "(%.*s)", SPAN_ARGS(type_list_range(&parameters, 0, parameters.count)));
    buffer_free(&parameters.text);
}

static void add_record(struct reader *reader, struct handle type, struct buffer *out,
                       struct type_list *arguments)
{
    const struct aot_image *image = reader->image;
    struct cursor record = record_at(image, type.offset);
    switch (type.kind) {
    case RECORD_TYPE_DEFINITION:
        add_definition(reader, type.offset, out, arguments);
        break;
    case RECORD_TYPE_REFERENCE:
        type = read_handle(image, &record);
        add_named(reader, type, cursor_varint(&record), out);
        break;
    case RECORD_MODIFIED_TYPE:
        cursor_skip(&record, 1);
        skip_fields(&record, 1);
        __attribute__((fallthrough));
    case RECORD_TYPE_SPECIFICATION:
        add_type(reader, read_handle(image, &record), out, arguments);
        break;
    case RECORD_INSTANCE:
        add_instance(reader, &record, out, arguments);
        break;
    case RECORD_ARRAY:
        add_type(reader, read_handle(image, &record), out, NULL);
        spell_array_rank(cursor_varint(&record), out);
        break;
    case RECORD_VECTOR:
    case RECORD_POINTER:
    case RECORD_BY_REFERENCE:
        add_type(reader, read_handle(image, &record), out, NULL);
        buffer_add_text(out, type.kind == RECORD_VECTOR    ? "[]"
                             : type.kind == RECORD_POINTER ? "*"
                                                           : "&");
        break;
    case RECORD_FUNCTION_POINTER:
        add_signature(reader, cursor_varint(&record), out, out);
        break;
    case RECORD_TYPE_VARIABLE:
        add_variable(reader->limits.class_arguments, cursor_varint(&record), "!", out);
        break;
    case RECORD_METHOD_VARIABLE:
        add_variable(reader->limits.method_arguments, cursor_varint(&record), "!!", out);
        break;
    case RECORD_STRING: /* a generic parameter's name */
        name_add_escaped(out, string_at(image, type.offset));
        break;
    default:
        record.failed = true;
    }
    reader->limits.failed |= record.failed;
}

/* If `arguments` is not NULL, a generic type's are kept there. */
static void add_type(struct reader *reader, struct handle type, struct buffer *out,
                     struct type_list *arguments)
{
    if (!reader->limits.failed && speller_enter(&reader->limits)) {
        add_record(reader, type, out, arguments);
        speller_leave(&reader->limits);
    }
}

struct aot_method_name aot_metadata_method(const struct aot_image *image, uint32_t owner,
                                           uint32_t offset)
{
    struct cursor record = record_at(image, offset);
    struct aot_method_name method = {.owner = owner, .has_parameter_records = true};
    skip_fields(&record, 2); /* flags */
    method.name = cursor_varint(&record);
    method.signature = cursor_varint(&record);
    skip_list(&record, MAX_TYPE_LIST + 1); /* parameters, and the result */
    method.parameter_names = record.failed ? UINT32_MAX : (uint32_t)record.at;
    return method;
}

struct cursor aot_metadata_generic_methods(const struct aot_image *image, uint32_t token,
                                           uint64_t *allowance)
{
    struct handle handle = handle_of(image, token);
    struct definition type = read_definition(image, handle.offset);
    type.lists.failed |= handle.kind != RECORD_TYPE_DEFINITION || !*allowance;
    struct cursor parameters = generic_parameters(type);
    type.lists.failed |=
        !spend(allowance, parameters.at - type.lists.at) || !cursor_varint(&parameters);
    skip_list(&type.lists, MAX_MEMBERS);
    return type.lists;
}

bool aot_metadata_spell_method(const struct aot_image *image, const struct aot_method_name *method,
                               struct buffer *out, struct span *assembly)
{
    SCOPED_BUFFER(parameters);
    struct method_spelling parts = {.name = string_at(image, method->name)};
    struct reader reader = {.image = image};
    struct cursor names = record_at(image, method->parameter_names);
    add_type(&reader, handle_of(image, method->owner), &parts.owner, &parts.class_arguments);
    if (method->has_parameter_records)
        read_parameter_records(&reader, names, &parts.method_arguments);
    else if (method->parameter_names)
        read_types(&reader, &names, &parts.method_arguments);

    reader.limits.class_arguments = &parts.class_arguments;
    reader.limits.method_arguments = &parts.method_arguments;
    add_signature(&reader, method->signature, out, &parameters);
    buffer_printf(out, "%s::%.*s", buffer_text(&parts.owner), SPAN_ARGS(parts.name));
    spell_arguments(&parts.method_arguments, out);
    buffer_add(out, buffer_span(&parameters));
    *assembly = reader.assembly;
    bool is_whole = !reader.limits.failed && !out->failed && parts.owner.size && parts.name.size;
    method_spelling_free(&parts);
    return is_whole;
}

bool aot_metadata_spell_type(const struct aot_image *image, uint32_t token, struct buffer *out)
{
    struct reader reader = {.image = image};
    add_type(&reader, handle_of(image, token), out, NULL);
    return !reader.limits.failed;
}

struct span aot_metadata_assembly(const struct aot_image *image, uint32_t index)
{
    struct cursor scopes = record_at(image, 4);
    if (index >= cursor_varint(&scopes))
        return span_from("");
    skip_fields(&scopes, index);
    struct cursor scope = record_at(image, cursor_varint(&scopes));
    skip_fields(&scope, 1); /* flags */
    return scopes.failed ? span_from("") : string_at(image, cursor_varint(&scope));
}
