#include "runtimes/coreclr/clr_fields.h"

#include "formats/assembly/members.h"
#include "formats/assembly/spelling.h"

enum {
    WORD = sizeof(uint64_t),
    FIELD_IS_STATIC = 0x10, /* in metadata */
    FIELD_IS_LITERAL = 0x40,
    /* A FieldDesc. */
    DESCRIPTOR_SIZE = 16,
    IS_STATIC = 1 << 24,
    IS_THREAD_STATIC = 1 << 25,
    IS_IN_IMAGE = 1 << 26,
    HAS_WHOLE_ROW = 1 << 30,
    PACKED_ROW_MASK = 0x1ffff,
    OFFSET_BITS = 27,
    FIRST_SPECIAL_OFFSET = (1 << OFFSET_BITS) - 16,
    /* Up to .NET 8. */
    HAS_STATICS_APART = 6, /* in a MethodTable's flags */
    MODULE_REFERENCES = 32,
    /* From .NET 9. */
    STATICS_NOT_INITIALIZED = 1,
    INDEX_BITS = 24, /* of a thread static's block; its kind is above */
    INDEX_IN_ARRAY = 0,
    INDEX_IS_OFFSET = 2,
    FIRST_INDEX_IN_ARRAY = 2,
    ARRAY_ITEMS = 16,
    MAX_STRUCT_DEPTH = 8,
};

/* A type has a FieldDesc for each field but its constants: first the instance's, then statics. */
static uint32_t index_of(const struct metadata *metadata, uint32_t type, uint32_t field,
                         uint32_t *count)
{
    struct member_range fields = members_fields(metadata, type);
    uint32_t instance_before = 0;
    *count = 0;
    for (uint32_t other = fields.first; other < fields.end; other++) {
        uint32_t flags = metadata_cell(metadata, other, FIELD_FLAGS);
        *count += !(flags & FIELD_IS_LITERAL);
        instance_before += other < field && !(flags & FIELD_IS_STATIC);
    }
    return instance_before;
}

struct clr_field clr_field_from(const struct clr *clr, uint64_t owner, uint64_t word)
{
    uint32_t bits = (uint32_t)word, place = (uint32_t)(word >> 32);
    uint32_t offset = place & ((1 << OFFSET_BITS) - 1);
    bool is_packed = clr->layout.has_packed_field_rows && !(bits & HAS_WHOLE_ROW);
    bool has_place = place && !(bits & IS_IN_IMAGE) && offset < FIRST_SPECIAL_OFFSET;
    return (struct clr_field){
        has_place ? owner : 0,
        offset,
        TOKEN(TABLE_FIELD, is_packed ? bits & PACKED_ROW_MASK : TOKEN_ROW(bits)),
        (uint8_t)(place >> OFFSET_BITS),
        bits & IS_STATIC,
        bits & IS_THREAD_STATIC};
}

static uint64_t descriptors_of(const struct clr *clr, uint64_t type)
{
    uint64_t class = clr_pointer(clr, clr_type_canonical(clr, type) + clr->layout.type.class);
    return clr_pointer(clr, class + clr->layout.class_fields);
}

static struct clr_field field_at(const struct clr *clr, uint64_t type, uint64_t list,
                                 uint64_t index)
{
    return clr_field_from(clr, type, clr_pointer(clr, list + index * DESCRIPTOR_SIZE + WORD));
}

static struct clr_field read_descriptor(const struct clr *clr, uint64_t type,
                                        const struct metadata *metadata, uint32_t definition,
                                        uint32_t field)
{
    uint64_t list = descriptors_of(clr, type);
    uint32_t count, likely = index_of(metadata, definition, field, &count);
    for (uint32_t i = 0; i < count; i++) {
        struct clr_field found = field_at(clr, type, list, (likely + i) % count);
        if (found.token == field && found.owner)
            return found;
        if (found.token == field || !TOKEN_ROW(found.token))
            break;
    }
    return (struct clr_field){0};
}

/* A field's place in metadata. */
struct declaration {
    const struct metadata *metadata;
    uint32_t type, field;
};

static struct clr_field find_one(const struct clr *clr, uint64_t type, struct span name,
                                 struct declaration *found)
{
    for (int depth = 0; type && depth < MAX_TYPE_DEPTH; depth++) {
        found->metadata = clr_type_metadata(clr, type, &found->type);
        if (!found->metadata)
            break;
        found->field = members_find_field(found->metadata, found->type, name);
        if (found->field)
            return read_descriptor(clr, type, found->metadata, found->type, found->field);
        type = clr_type_parent(clr, type);
    }
    return (struct clr_field){0};
}

/* At the field's type. */
static struct cursor signature_of(struct declaration declared)
{
    return cursor_at(metadata_blob(declared.metadata, declared.field, FIELD_SIGNATURE), 1);
}

/* The struct that a field holds. A generic one comes without its arguments, and sets *is_open. */
static uint64_t struct_in(const struct clr *clr, uint64_t owner, struct declaration declared,
                          bool *is_open)
{
    struct cursor signature = signature_of(declared);
    uint8_t element = cursor_u8(&signature);
    *is_open = element == ELEMENT_GENERIC_INSTANCE;
    if (element == ELEMENT_CLASS_VARIABLE) {
        struct clr_arguments arguments = clr_type_arguments(clr, owner);
        uint64_t index = cursor_compressed(&signature);
        return index < arguments.count ? clr_pointer(clr, arguments.handles + index * WORD) : 0;
    }
    if (*is_open)
        cursor_skip(&signature, 1);
    uint32_t coded = cursor_compressed(&signature), row = TOKEN_ROW(coded >> 2);
    struct clr_definition definition;
    if (coded % 4 == 0 && clr_find_definition(clr, owner, &definition))
        return clr_type_by_token(clr, definition.module, TOKEN(TABLE_TYPE_DEF, row));
    SCOPED_BUFFER(name);
    members_add_type_name(declared.metadata, TOKEN(TABLE_TYPE_REF, row), &name);
    return coded % 4 == 1 ? clr_find_type(clr, clr_core_module(clr, owner), buffer_text(&name)) : 0;
}

/* References come first, in order. So one keeps its place unless an argument may come before it. */
static bool is_same_in_all_instances(struct clr_field field, struct declaration declared)
{
    uint32_t last = declared.field;
    for (declared.field = members_fields(declared.metadata, declared.type).first;
         declared.field <= last; declared.field++) {
        struct cursor signature = signature_of(declared);
        if (cursor_u8(&signature) == ELEMENT_CLASS_VARIABLE)
            return false;
    }
    return field.element == ELEMENT_CLASS;
}

struct clr_field clr_find_field(const struct clr *clr, uint64_t type, const char *path)
{
    struct cursor names = cursor_over(span_from(path));
    struct declaration declared;
    struct clr_field field = find_one(clr, type, cursor_until(&names, '.'), &declared);
    while (field.owner && cursor_left(&names)) {
        bool is_open = false, is_struct = field.element == ELEMENT_VALUE_TYPE && !field.is_static;
        uint64_t inner = is_struct ? struct_in(clr, field.owner, declared, &is_open) : 0;
        uint32_t outer_offset = field.offset;
        field = find_one(clr, inner, cursor_until(&names, '.'), &declared);
        field.offset += outer_offset;
        if (!field.owner || field.is_static ||
            (is_open && !is_same_in_all_instances(field, declared)))
            return (struct clr_field){0};
    }
    return field;
}

/* Of a type's own instance fields, the last that starts at or before an offset. */
static struct clr_field own_field_before(const struct clr *clr, uint64_t type, uint32_t offset,
                                         struct declaration *found)
{
    struct clr_field best = {0};
    uint32_t all, count;
    if (!(found->metadata = clr_type_metadata(clr, type, &found->type)))
        return best;
    count = index_of(found->metadata, found->type, UINT32_MAX, &all);
    uint64_t list = descriptors_of(clr, type);
    for (uint32_t i = 0; i < count; i++) {
        struct clr_field field = field_at(clr, type, list, i);
        if (!TOKEN_ROW(field.token))
            break;
        if (field.owner && !field.is_static && field.offset <= offset &&
            (!best.owner || field.offset > best.offset))
            best = field;
    }
    found->field = best.token;
    return best;
}

void clr_add_field_name(const struct metadata *metadata, uint32_t field, struct buffer *out)
{
    struct span name = metadata_string(metadata, field, FIELD_NAME);
    /* The compiler's own fields have the name of a property or a local in angle brackets. */
    size_t end = span_starts_with(name, "<") ? span_find(name, ">") : 0;
    buffer_add(out, end > 1 && end < name.size ? span_after(span_head(name, end), 1) : name);
}

void clr_add_field_path(const struct clr *clr, uint64_t type, uint32_t offset, struct buffer *out)
{
    for (int depth = 0; type && depth < MAX_STRUCT_DEPTH; depth++) {
        struct declaration declared;
        struct clr_field field = {0};
        for (int bases = 0; type && !field.owner && bases < MAX_TYPE_DEPTH; bases++) {
            field = own_field_before(clr, type, offset, &declared);
            type = clr_type_parent(clr, type);
        }
        bool is_open = false, is_struct = field.element == ELEMENT_VALUE_TYPE;
        if (!field.owner ||
            (!is_struct && (field.offset != offset || field.element != ELEMENT_CLASS)))
            return;
        buffer_add_byte(out, '.');
        clr_add_field_name(declared.metadata, declared.field, out);
        type = is_struct ? struct_in(clr, field.owner, declared, &is_open) : 0;
        type = is_open ? 0 : type; /* whose layout depends on its arguments */
        offset -= field.offset;
    }
}

uint32_t clr_field_offset(const struct clr *clr, uint64_t type, const char *path)
{
    struct clr_field field = clr_find_field(clr, type, path);
    return field.owner && !field.is_static ? WORD + field.offset : 0;
}

uint64_t clr_read_field(const struct clr *clr, uint64_t object, const char *path)
{
    uint32_t offset = clr_field_offset(clr, clr_type_of(clr, object), path);
    return offset ? clr_pointer(clr, object + offset) : 0;
}

bool clr_add_string(const struct clr *clr, uint64_t string, size_t most, struct buffer *units,
                    uint32_t *length)
{
    uint32_t start = clr_field_offset(clr, clr_type_of(clr, string), "_firstChar");
    *length = (uint32_t)clr_read_field(clr, string, "_stringLength");
    return start && (!*length || remote_add_bytes(&clr->memory, string + start,
                                                  (*length < most ? *length : most) * 2, units));
}

static bool is_with_references(struct clr_field field)
{
    return field.element == ELEMENT_CLASS || field.element == ELEMENT_VALUE_TYPE;
}

static uint64_t statics_in_module(const struct clr *clr, struct clr_field field)
{
    struct clr_definition definition;
    uint64_t flags = clr_uint(clr, field.owner + clr->layout.type.flags, 4);
    if ((flags & HAS_STATICS_APART && !(flags & HAS_COMPONENT_SIZE)) ||
        !clr_find_definition(clr, field.owner, &definition))
        return 0;
    uint64_t block = clr_pointer(clr, definition.module + clr->layout.module.statics);
    return block && is_with_references(field) ? clr_pointer(clr, block + MODULE_REFERENCES) : block;
}

uint64_t clr_static_address(const struct clr *clr, uint64_t type, const char *name)
{
    return clr_static_place(clr, clr_find_field(clr, type, name));
}

uint64_t clr_static_place(const struct clr *clr, struct clr_field field)
{
    const struct clr_layout *at = &clr->layout;
    if (!field.is_static || field.is_thread_static)
        return 0;
    uint64_t info = clr_pointer(clr, field.owner + at->type.auxiliary) - at->statics.size;
    uint64_t base =
        at->module.statics
            ? statics_in_module(clr, field)
            : clr_pointer(clr, info + (is_with_references(field) ? at->statics.references
                                                                 : at->statics.values)) &
                  ~(uint64_t)STATICS_NOT_INITIALIZED;
    return base ? base + field.offset : 0;
}

struct clr_thread_path clr_thread_static(const struct clr *clr, uint64_t type, const char *name)
{
    const struct clr_layout *at = &clr->layout;
    struct clr_field field = clr_find_field(clr, type, name);
    if (!field.is_thread_static || is_with_references(field) || !at->thread.statics)
        return (struct clr_thread_path){0};
    uint64_t info = clr_pointer(clr, field.owner + at->type.auxiliary) - at->thread_statics.size;
    uint32_t index = (uint32_t)clr_uint(clr, info + at->thread_statics.value_index, 4);
    uint32_t kind = index >> INDEX_BITS, place = index & ((1 << INDEX_BITS) - 1);
    if (kind == INDEX_IS_OFFSET)
        return (struct clr_thread_path){2, {at->thread.statics, place + field.offset}};
    if (kind != INDEX_IN_ARRAY || place < FIRST_INDEX_IN_ARRAY)
        return (struct clr_thread_path){0};
    return (struct clr_thread_path){4,
                                    {at->thread.statics, at->thread_statics.array,
                                     ARRAY_ITEMS + (place - FIRST_INDEX_IN_ARRAY) * WORD,
                                     field.offset}};
}
