#include "runtimes/coreclr/clr_names.h"

#include "formats/assembly/spelling.h"
#include "runtimes/coreclr/clr_types.h"

enum {
    IS_TYPE_DESCRIPTOR = 2, /* a bit of a type handle */
    /* A MethodTable's flags. */
    CATEGORY_MASK = 0xc0000,
    CATEGORY_ARRAY = 0x80000,
    ARRAY_IS_VECTOR = 0x20000,
    ARRAY_BASE_SIZE = 24,
    /* A MethodDesc's flags. */
    METHOD_KIND_MASK = 7,
    METHOD_INSTANTIATED = 5,
    METHOD_DYNAMIC = 7,
    METHOD_HAS_SLOT = 0x08,
    METHOD_HAS_IMPLEMENTATION = 0x10,
    METHOD_HAS_NATIVE_CODE = 0x20,
    METHOD_HAS_ASYNC_DATA = 0x40,
    MAX_SIGNATURE_SIZE = 16 * 1024,
};

static void add_type(struct speller *speller, uint64_t handle, struct buffer *out);

static void read_handles(struct speller *speller, uint64_t handles, uint64_t count,
                         struct type_list *list)
{
    speller->failed |= count > MAX_TYPE_LIST;
    for (uint64_t i = 0; i < count && !speller->failed; i++) {
        add_type(speller, clr_pointer(speller->context, handles + i * sizeof(uint64_t)),
                 &list->text);
        type_list_end_item(list);
        speller->failed |= list->text.failed;
    }
}

static void read_class_arguments(struct speller *speller, uint64_t type, struct type_list *list)
{
    struct clr_arguments arguments = clr_type_arguments(speller->context, type);
    speller->failed |= arguments.is_generic && !arguments.count;
    read_handles(speller, arguments.handles, arguments.count, list);
}

static void add_class(struct speller *speller, uint64_t type, struct buffer *out)
{
    const struct clr *clr = speller->context;
    struct clr_definition definition;
    if (!clr_find_definition(clr, type, &definition)) {
        speller->failed = true;
        return;
    }
    struct type_list arguments = {0};
    spell_token(speller, clr->find_metadata(clr->context, definition.module, definition.token),
                definition.token, out);
    read_class_arguments(speller, type, &arguments);
    spell_arguments(&arguments, out);
    buffer_free(&arguments.text);
}

static void add_type(struct speller *speller, uint64_t handle, struct buffer *out)
{
    const struct clr *clr = speller->context;
    const struct clr_layout *at = &clr->layout;
    if (speller->failed || !speller_enter(speller))
        return;
    uint64_t type = handle & ~(uint64_t)IS_TYPE_DESCRIPTOR,
             flags = clr_uint(clr, type + at->type.flags, 4);
    if (handle & IS_TYPE_DESCRIPTOR) {
        uint8_t element = (uint8_t)flags;
        speller->failed |= element != ELEMENT_POINTER && element != ELEMENT_BY_REFERENCE;
        add_type(speller, clr_pointer(clr, type + at->parameter_type), out);
        buffer_add_byte(out, element == ELEMENT_POINTER ? '*' : '&');
    } else if ((flags & CATEGORY_MASK) == CATEGORY_ARRAY) {
        add_type(speller, clr_pointer(clr, type + at->type.instance_info), out);
        if (flags & ARRAY_IS_VECTOR)
            buffer_add_text(out, "[]");
        else /* each dimension has a length and a lower bound */
            spell_array_rank(
                (uint32_t)(clr_uint(clr, type + at->type.base_size, 4) - ARRAY_BASE_SIZE) / 8, out);
    } else {
        add_class(speller, type, out);
    }
    speller_leave(speller);
}

static bool spell_dynamic(struct speller *speller, uint64_t descriptor, uint64_t module,
                          struct clr_method *defined, struct buffer *out)
{
    const struct clr *clr = speller->context;
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(signature);
    size_t size = clr_uint(clr, descriptor + clr->layout.method.signature_size, 4);
    if (!remote_add_string(&clr->memory, clr_pointer(clr, descriptor + clr->layout.method.name),
                           &name) ||
        size > MAX_SIGNATURE_SIZE ||
        !remote_add_bytes(&clr->memory, clr_pointer(clr, descriptor + clr->layout.method.signature),
                          size, &signature))
        return false;
    /* A stub is named by its kind alone, and its signature may hold types that have no name. */
    bool is_stub = span_starts_with(buffer_span(&name), "IL_STUB_");
    defined->is_il_stub = is_stub;
    struct method_spelling method = {
        .name = name.size ? buffer_span(&name) : span_from("anonymous"),
        .signature = is_stub ? (struct span){"\0\0\1", 3} : buffer_span(&signature),
        .metadata = is_stub ? NULL : clr->find_metadata(clr->context, module, 0)};
    buffer_add_text(&method.owner, "dynamicClass");
    bool is_whole = spell_method(speller, &method, out);
    method_spelling_free(&method);
    return is_whole;
}

static uint32_t read_method_token(const struct clr *clr, uint64_t descriptor, uint64_t chunk)
{
    unsigned bits = clr->layout.method.token_bits;
    uint64_t low = clr_uint(clr, descriptor + clr->layout.method.token, 2) & ((1U << bits) - 1);
    return TOKEN(TABLE_METHOD_DEF,
                 TOKEN_ROW(clr_uint(clr, chunk + clr->layout.chunk.token_range, 2) << bits | low));
}

/* Of a method's two variants, only the one that returns no task has a signature of its own. */
static bool is_async_variant(const struct clr *clr, uint64_t descriptor, uint64_t flags)
{
    const struct clr_layout *at = &clr->layout;
    uint64_t kind = flags & METHOD_KIND_MASK;
    if (!at->async.signature || !(flags & METHOD_HAS_ASYNC_DATA) ||
        (kind && kind != METHOD_INSTANTIATED))
        return false;
    uint64_t data = descriptor + (kind ? at->async.instantiated : at->async.method) +
                    (flags & METHOD_HAS_SLOT ? at->async.slot : 0) +
                    (flags & METHOD_HAS_IMPLEMENTATION ? at->async.implementation : 0) +
                    (flags & METHOD_HAS_NATIVE_CODE ? at->async.native_code : 0);
    return clr_pointer(clr, data + at->async.signature);
}

struct clr_member clr_member_of(const struct clr *clr, uint64_t descriptor)
{
    const struct clr_layout *at = &clr->layout;
    uint64_t chunk = descriptor - at->chunk.size -
                     at->method.alignment * clr_uint(clr, descriptor + at->method.chunk_index, 1);
    return (struct clr_member){clr_pointer(clr, chunk + at->chunk.type),
                               read_method_token(clr, descriptor, chunk)};
}

/* Frees the spelling, which may have the method's own arguments. */
static bool spell_defined(struct speller *speller, struct clr_member member,
                          struct method_spelling *spelling, struct clr_method *method,
                          struct buffer *out)
{
    const struct clr *clr = speller->context;
    struct clr_definition owner;
    method->token = member.token;
    if (clr_find_definition(clr, member.type, &owner))
        method->metadata = clr->find_metadata(clr->context, owner.module, member.token);
    uint32_t declarer =
        method->metadata ? metadata_method_owner(method->metadata, member.token) : 0;
    bool is_whole = declarer && (!TOKEN_ROW(owner.token) || declarer == owner.token);
    if (is_whole) {
        read_class_arguments(speller, member.type, &spelling->class_arguments);
        spell_member(speller, method->metadata, member.token, spelling);
        spell_arguments(&spelling->class_arguments, &spelling->owner);
        is_whole = spell_method(speller, spelling, out);
    }
    method_spelling_free(spelling);
    return is_whole;
}

bool clr_spell_method(const struct clr *clr, uint64_t descriptor, struct clr_method *method,
                      struct buffer *out)
{
    const struct clr_layout *at = &clr->layout;
    struct speller speller = {.add_type_handle = add_type, .context = (struct clr *)clr};
    struct clr_member member = clr_member_of(clr, descriptor);
    uint64_t flags = clr_uint(clr, descriptor + at->method.flags, 2);
    uint64_t kind = flags & METHOD_KIND_MASK;
    *method = (struct clr_method){0};
    if (kind == METHOD_DYNAMIC)
        return spell_dynamic(&speller, descriptor, clr_pointer(clr, member.type + at->type.module),
                             method, out);
    method->is_async_variant = is_async_variant(clr, descriptor, flags);
    struct method_spelling spelling = {.is_async_variant = method->is_async_variant};
    if (kind == METHOD_INSTANTIATED)
        read_handles(&speller, clr_pointer(clr, descriptor + at->method.arguments),
                     clr_uint(clr, descriptor + at->method.argument_count, 2),
                     &spelling.method_arguments);
    return spell_defined(&speller, member, &spelling, method, out);
}

bool clr_spell_member(const struct clr *clr, struct clr_member member, struct clr_method *method,
                      struct buffer *out)
{
    struct speller speller = {.add_type_handle = add_type, .context = (struct clr *)clr};
    *method = (struct clr_method){0};
    return spell_defined(&speller, member, &(struct method_spelling){0}, method, out);
}

bool clr_spell_type(const struct clr *clr, uint64_t handle, struct buffer *out)
{
    struct speller speller = {.add_type_handle = add_type, .context = (struct clr *)clr};
    add_type(&speller, handle, out);
    return !speller.failed && !out->failed;
}
