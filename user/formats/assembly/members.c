#include "formats/assembly/members.h"

enum {
    MAX_NESTING = 16,
    MAX_MEMBERS = 0xffff, /* as in the runtime */
    CONSTANT_PARENT_BITS = 2,
};

bool members_type_is(const struct metadata *metadata, uint32_t type, struct span name)
{
    for (size_t plus; (plus = span_find_last(name, '+')) < name.size; name.size = plus) {
        if (!span_equals(metadata_string(metadata, type, TYPE_NAME), span_after(name, plus + 1)))
            return false;
        type = metadata_enclosing_type(metadata, type);
    }
    size_t dot = span_find_last(name, '.');
    bool has_namespace = dot < name.size;
    return metadata_has(metadata, type) &&
           span_equals(metadata_string(metadata, type, TYPE_NAME),
                       span_after(name, has_namespace ? dot + 1 : 0)) &&
           span_equals(metadata_string(metadata, type, TYPE_NAMESPACE),
                       span_head(name, has_namespace ? dot : 0)) &&
           !metadata_enclosing_type(metadata, type);
}

uint32_t members_find_type(const struct metadata *metadata, struct span name)
{
    for (uint32_t type = TOKEN(TABLE_TYPE_DEF, 1); metadata_has(metadata, type); type++)
        if (members_type_is(metadata, type, name))
            return type;
    return 0;
}

void members_add_type_name(const struct metadata *metadata, uint32_t type, struct buffer *out)
{
    uint32_t nest[MAX_NESTING];
    size_t depth = 0;
    for (; type && depth < MAX_NESTING; type = metadata_enclosing_type(metadata, type))
        nest[depth++] = type;
    struct span space = metadata_string(metadata, depth ? nest[depth - 1] : 0, TYPE_NAMESPACE);
    buffer_add(out, space);
    for (const char *joint = space.size ? "." : ""; depth > 0; joint = "+") {
        buffer_add_text(out, joint);
        buffer_add(out, metadata_string(metadata, nest[--depth], TYPE_NAME));
    }
}

/* A type's members run up to those of the next type. */
static struct member_range range_of(const struct metadata *metadata, uint32_t type, unsigned column,
                                    enum table table)
{
    if (TOKEN_TABLE(type) != TABLE_TYPE_DEF || !metadata_has(metadata, type))
        return (struct member_range){0};
    uint32_t first = TOKEN_ROW(metadata_cell(metadata, type, column));
    uint32_t end = metadata_has(metadata, type + 1) ? metadata_cell(metadata, type + 1, column)
                                                    : metadata->tables[table].count + 1;
    return end - first <= MAX_MEMBERS
               ? (struct member_range){TOKEN(table, first), TOKEN(table, first) + (end - first)}
               : (struct member_range){0};
}

struct member_range members_fields(const struct metadata *metadata, uint32_t type)
{
    return range_of(metadata, type, TYPE_DEF_FIELDS, TABLE_FIELD);
}

static uint32_t find(const struct metadata *metadata, struct member_range range, unsigned column,
                     struct span name)
{
    for (uint32_t token = range.first; token < range.end; token++) {
        struct span stored = span_after(metadata->strings, metadata_cell(metadata, token, column));
        if (stored.size > name.size && span_equals(span_head(stored, name.size), name) &&
            !span_uint(stored, name.size, 1))
            return token;
    }
    return 0;
}

uint32_t members_find_field(const struct metadata *metadata, uint32_t type, struct span name)
{
    return find(metadata, members_fields(metadata, type), FIELD_NAME, name);
}

uint32_t members_find_method(const struct metadata *metadata, uint32_t type, struct span name)
{
    return find(metadata, range_of(metadata, type, TYPE_DEF_METHODS, TABLE_METHOD_DEF),
                METHOD_DEF_NAME, name);
}

struct span members_enum_name(const struct metadata *metadata, uint32_t type, uint64_t value)
{
    struct member_range fields = members_fields(metadata, type);
    for (uint32_t field = fields.first; field < fields.end; field++) {
        uint32_t constant = metadata_search(metadata, TABLE_CONSTANT, CONSTANT_PARENT,
                                            TOKEN_ROW(field) << CONSTANT_PARENT_BITS);
        struct span bytes = metadata_blob(metadata, constant, CONSTANT_VALUE);
        if (constant && metadata_reference(metadata, constant, CONSTANT_PARENT) == field &&
            bytes.size <= sizeof(value) && span_uint(bytes, 0, bytes.size) == value)
            return metadata_string(metadata, field, FIELD_NAME);
    }
    return span_from("");
}
