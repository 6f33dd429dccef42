#include "formats/assembly/spelling.h"

enum {
    MAX_DEPTH = 48,
    MAX_STEPS = 4096,
    MAX_RANK = 32,
    MAX_PREFIXES = 64,
    MAX_IDENTIFIER_SIZE = 2048,
    CONVENTION_GENERIC = 0x10,
};

static const char *const primitives[] = {
    [0x01] = "System.Void",
    [0x02] = "System.Boolean",
    [0x03] = "System.Char",
    [0x04] = "System.SByte",
    [0x05] = "System.Byte",
    [0x06] = "System.Int16",
    [0x07] = "System.UInt16",
    [0x08] = "System.Int32",
    [0x09] = "System.UInt32",
    [0x0a] = "System.Int64",
    [0x0b] = "System.UInt64",
    [0x0c] = "System.Single",
    [0x0d] = "System.Double",
    [0x0e] = "System.String",
    [0x16] = "System.TypedReference",
    [0x18] = "System.IntPtr",
    [0x19] = "System.UIntPtr",
    [0x1c] = "System.Object",
    [ELEMENT_CANON] = "System.__Canon",
};

/* Where a signature is being read. */
struct place {
    struct speller *speller;
    struct cursor *signature;
    const struct metadata *metadata;
    /* A module prefix holds for one type, and not for its arguments: they go back to this. */
    const struct metadata *outer;
};

static void read_type(struct place place, struct buffer *out, struct type_list *arguments);

void method_spelling_free(struct method_spelling *method)
{
    buffer_free(&method->owner);
    buffer_free(&method->class_arguments.text);
    buffer_free(&method->method_arguments.text);
}

bool speller_enter(struct speller *speller)
{
    if (speller->depth >= MAX_DEPTH || ++speller->steps > MAX_STEPS) {
        speller->failed = true;
        return false;
    }
    speller->depth++;
    return true;
}

void speller_leave(struct speller *speller)
{
    speller->depth--;
}

static void spell_named(struct speller *speller, const struct metadata *metadata, uint32_t token,
                        struct buffer *out)
{
    uint32_t outer = metadata_enclosing_type(metadata, token);
    struct span space = metadata_string(metadata, token, TYPE_NAMESPACE);
    struct span name = metadata_string(metadata, token, TYPE_NAME);
    if (name.size == 0 || space.size + name.size > MAX_IDENTIFIER_SIZE) {
        speller->failed = true;
        return;
    }
    if (outer) {
        spell_token(speller, metadata, outer, out);
        buffer_add_byte(out, '+');
    }
    name_add_escaped(out, space);
    buffer_add_text(out, space.size ? "." : "");
    name_add_escaped(out, name);
}

static void spell_named_once(struct speller *speller, const struct metadata *metadata,
                             uint32_t token, struct buffer *out)
{
    struct token_names *known =
        speller->known && speller->known->metadata == metadata ? speller->known : NULL;
    uint32_t id = known ? (uint32_t)id_map_get(&known->by_token, token) : 0;
    size_t start = out->size;
    if (id) {
        buffer_add(out, intern_get(&known->texts, id));
        return;
    }
    spell_named(speller, metadata, token, out);
    if (known && !speller->failed && !out->failed &&
        (id = intern_add(&known->texts, span_after(buffer_span(out), start))))
        id_map_put(&known->by_token, token, id);
}

void spell_token(struct speller *speller, const struct metadata *metadata, uint32_t token,
                 struct buffer *out)
{
    unsigned table = TOKEN_TABLE(token);
    if (!metadata || !metadata_has(metadata, token) || !speller_enter(speller)) {
        speller->failed = true;
        return;
    }
    if (table == TABLE_TYPE_DEF || table == TABLE_TYPE_REF) {
        spell_named_once(speller, metadata, token, out);
    } else if (table == TABLE_TYPE_SPEC) {
        struct cursor signature = cursor_over(metadata_blob(metadata, token, TYPE_SPEC_SIGNATURE));
        spell_type(speller, metadata, &signature, out, NULL);
    } else {
        speller->failed = true;
    }
    speller_leave(speller);
}

static uint32_t read_token(struct cursor *signature)
{
    static const uint8_t tables[] = {TABLE_TYPE_DEF, TABLE_TYPE_REF, TABLE_TYPE_SPEC, TABLE_COUNT};
    uint32_t coded = cursor_compressed(signature);
    return TOKEN(tables[coded & 3], TOKEN_ROW(coded >> 2));
}

static void read_list(struct place place, uint32_t count, struct type_list *list)
{
    place.signature->failed |= count > MAX_TYPE_LIST - list->count;
    for (; count > 0 && !place.signature->failed; count--) {
        read_type(place, &list->text, NULL);
        type_list_end_item(list);
        place.signature->failed |= list->text.size > MAX_NAME_SIZE;
    }
    place.speller->failed |= list->text.failed || place.signature->failed;
}

void spell_type_list(struct speller *speller, const struct metadata *metadata,
                     struct cursor *signature, struct type_list *list)
{
    read_list((struct place){speller, signature, metadata, metadata}, cursor_compressed(signature),
              list);
}

void spell_arguments(const struct type_list *list, struct buffer *out)
{
    if (list->count) {
        buffer_add_byte(out, '[');
        buffer_add(out, type_list_range(list, 0, list->count));
        buffer_add_byte(out, ']');
    }
}

static void read_generic_instance(struct place place, struct buffer *out, struct type_list *kept)
{
    struct type_list own = {0}, *arguments = kept ? kept : &own;
    read_type(place, out, NULL);
    place.metadata = place.outer;
    read_list(place, cursor_compressed(place.signature), arguments);
    spell_arguments(arguments, out);
    buffer_free(&own.text);
}

void spell_array_rank(uint32_t rank, struct buffer *out)
{
    buffer_add_text(out, rank == 1 ? "[*" : "[");
    for (uint32_t i = 1; i < rank && i < MAX_RANK; i++)
        buffer_add_byte(out, ',');
    buffer_add_byte(out, ']');
}

static void read_array_shape(struct cursor *signature, struct buffer *out)
{
    spell_array_rank(cursor_compressed(signature), out);
    for (int list = 0; list < 2; list++) { /* sizes, then lower bounds */
        uint32_t count = cursor_compressed(signature);
        signature->failed |= count > MAX_RANK;
        for (; count > 0 && !signature->failed; count--)
            cursor_compressed(signature);
    }
}

/* Adds the result, and leaves the parameters in a list. */
static void read_method_signature(struct place place, struct buffer *result,
                                  struct type_list *parameters)
{
    if (cursor_u8(place.signature) & CONVENTION_GENERIC)
        cursor_compressed(place.signature);
    uint32_t count = cursor_compressed(place.signature);
    read_type(place, result, NULL);
    read_list(place, count, parameters);
}

static void add_parameters(struct type_list *parameters, struct buffer *out)
{
    buffer_add_byte(out, '(');
    buffer_add(out, type_list_range(parameters, 0, parameters->count));
    buffer_add_byte(out, ')');
    buffer_free(&parameters->text);
}

static void read_function_pointer(struct place place, struct buffer *out)
{
    struct type_list parameters = {0};
    read_method_signature(place, out, &parameters);
    buffer_add_byte(out, ' ');
    add_parameters(&parameters, out);
}

static void read_variable(struct place place, bool of_method, struct buffer *out)
{
    const struct type_list *known =
        of_method ? place.speller->method_arguments : place.speller->class_arguments;
    uint32_t index = cursor_compressed(place.signature);
    if (known && index < known->count)
        buffer_add(out, type_list_range(known, index, index + 1));
    else
        buffer_printf(out, "%s%u", of_method ? "!!" : "!", index);
}

/* Reads one prefix that changes no name, if one comes next. */
static bool read_prefix(struct place *place)
{
    struct speller *speller = place->speller;
    int element = cursor_peek(place->signature);
    struct cursor after = cursor_at(place->signature->bytes, place->signature->at + 1);
    if (element == ELEMENT_REQUIRED_MODIFIER || element == ELEMENT_OPTIONAL_MODIFIER)
        cursor_compressed(&after);
    else if (element == ELEMENT_HANDLE_MODIFIER)
        cursor_skip(&after, 1 + sizeof(uint64_t));
    else if (element == ELEMENT_IN_MODULE && speller->find_module)
        place->metadata = speller->find_module(speller->context, cursor_compressed(&after));
    else if (element != ELEMENT_SENTINEL && element != ELEMENT_PINNED &&
             element != ELEMENT_NATIVE_VALUE_TYPE)
        return false;
    *place->signature = after;
    return true;
}

static void read_element(struct place place, uint8_t element, struct buffer *out,
                         struct type_list *arguments)
{
    struct speller *speller = place.speller;
    switch (element) {
    case ELEMENT_CLASS:
    case ELEMENT_VALUE_TYPE:
        spell_token(speller, place.metadata, read_token(place.signature), out);
        break;
    case ELEMENT_GENERIC_INSTANCE:
        read_generic_instance(place, out, arguments);
        break;
    case ELEMENT_POINTER:
    case ELEMENT_BY_REFERENCE:
    case ELEMENT_VECTOR:
        read_type(place, out, NULL);
        buffer_add_text(out, element == ELEMENT_VECTOR    ? "[]"
                             : element == ELEMENT_POINTER ? "*"
                                                          : "&");
        break;
    case ELEMENT_ARRAY:
        read_type(place, out, NULL);
        read_array_shape(place.signature, out);
        break;
    case ELEMENT_FUNCTION_POINTER:
        read_function_pointer(place, out);
        break;
    case ELEMENT_CLASS_VARIABLE:
    case ELEMENT_METHOD_VARIABLE:
        read_variable(place, element == ELEMENT_METHOD_VARIABLE, out);
        break;
    default:
        if (element < COUNT_OF(primitives) && primitives[element])
            buffer_add_text(out, primitives[element]);
        else if (element == ELEMENT_TYPE_HANDLE && speller->add_type_handle)
            speller->add_type_handle(speller, cursor_u64(place.signature), out);
        else
            place.signature->failed = true;
    }
}

static void read_type(struct place place, struct buffer *out, struct type_list *arguments)
{
    if (!place.signature->failed && speller_enter(place.speller)) {
        for (int count = 0; count < MAX_PREFIXES && read_prefix(&place);)
            count++;
        read_element(place, cursor_u8(place.signature), out, arguments);
        speller_leave(place.speller);
    } else {
        place.signature->failed = true;
    }
    place.speller->failed |= place.signature->failed;
}

void spell_type(struct speller *speller, const struct metadata *metadata, struct cursor *signature,
                struct buffer *out, struct type_list *arguments)
{
    read_type((struct place){speller, signature, metadata, metadata}, out, arguments);
}

void spell_member(struct speller *speller, const struct metadata *metadata, uint32_t token,
                  struct method_spelling *method)
{
    if (!metadata || !metadata_has(metadata, token)) {
        speller->failed = true;
        return;
    }
    bool is_definition = TOKEN_TABLE(token) == TABLE_METHOD_DEF;
    method->metadata = metadata;
    method->name =
        metadata_string(metadata, token, is_definition ? METHOD_DEF_NAME : MEMBER_REF_NAME);
    method->signature =
        metadata_blob(metadata, token, is_definition ? METHOD_DEF_SIGNATURE : MEMBER_REF_SIGNATURE);
    if (method->owner.size)
        return;
    uint32_t owner = is_definition ? metadata_method_owner(metadata, token)
                                   : metadata_reference(metadata, token, MEMBER_REF_PARENT);
    if (TOKEN_TABLE(owner) == TABLE_TYPE_SPEC) {
        struct cursor signature = cursor_over(metadata_blob(metadata, owner, TYPE_SPEC_SIGNATURE));
        spell_type(speller, metadata, &signature, &method->owner, &method->class_arguments);
    } else {
        spell_token(speller, metadata, owner, &method->owner);
    }
}

/* A method's name is read back from its end, so only a closing bracket there could mislead. */
static void add_method_name(struct span name, struct buffer *out)
{
    if (span_ends_with(name, "]") || span_contains(name, "\\"))
        name_add_escaped(out, name);
    else
        buffer_add(out, name);
}

/* "Task`1[T]" becomes "T", and "Task" void. */
static void unwrap_task(struct buffer *out, size_t start)
{
    SCOPED_BUFFER(result);
    struct cursor task = cursor_at(buffer_span(out), start);
    cursor_until(&task, '[');
    buffer_add(&result, span_without_suffix(cursor_rest(&task), "]"));
    buffer_truncate(out, start);
    buffer_add(out, result.size ? buffer_span(&result) : span_from(primitives[ELEMENT_VOID]));
    out->failed |= result.failed;
}

bool spell_method(struct speller *speller, const struct method_spelling *method, struct buffer *out)
{
    struct cursor signature = cursor_over(method->signature);
    struct type_list parameters = {0};
    size_t start = out->size;
    speller->class_arguments = &method->class_arguments;
    speller->method_arguments = &method->method_arguments;
    read_method_signature((struct place){speller, &signature, method->metadata, method->metadata},
                          out, &parameters);
    if (method->is_async_variant)
        unwrap_task(out, start);
    if (span_is(span_after(buffer_span(out), start), primitives[ELEMENT_VOID]))
        buffer_truncate(out, start);
    else
        buffer_add_byte(out, ' ');
    buffer_add(out, buffer_span(&method->owner));
    buffer_add_text(out, "::");
    add_method_name(span_head(method->name, MAX_IDENTIFIER_SIZE), out);
    spell_arguments(&method->method_arguments, out);
    add_parameters(&parameters, out);
    return !speller->failed && !out->failed && !method->owner.failed && method->name.size > 0;
}
