#include "formats/elf/btf.h"

#include "base/cursor.h"

enum {
    MAGIC = 0xeb9f,
    KIND_SHIFT = 24,
    HEADER_SIZE = 24,
    LONGEST_NAME = 512,
    INT = 1,
    POINTER = 2,
    ARRAY = 3,
    STRUCT = 4,
    UNION = 5,
    ENUM = 6,
    TYPEDEF = 8,
    CONST = 10,
    RESTRICT = 11,
    FUNCTION_PROTOTYPE = 13,
    VARIABLE = 14,
    DATA_SECTION = 15,
    DECLARATION_TAG = 17,
    TYPE_TAG = 18,
    ENUM64 = 19,
};

/* Of what follows a type's three words. */
static size_t details_size(uint32_t kind, size_t members)
{
    static const uint8_t once[ENUM64 + 1] = {
        [INT] = 4, [ARRAY] = 12, [VARIABLE] = 4, [DECLARATION_TAG] = 4};
    static const uint8_t each[ENUM64 + 1] = {
        [STRUCT] = 12,       [UNION] = 12, [ENUM] = 8, [FUNCTION_PROTOTYPE] = 8,
        [DATA_SECTION] = 12, [ENUM64] = 12};
    return once[kind] + each[kind] * members;
}

static void add_words(struct buffer *out, uint32_t first, uint32_t second, uint32_t third)
{
    const uint32_t words[] = {first, second, third};
    buffer_add(out, SPAN_OF(words));
}

struct type {
    uint32_t name, info, size; /* or, in place of a size, another type */
    uint32_t kind, members;
    struct span details;
};

static inline struct type read_type(struct cursor *types)
{
    struct type type = {.name = cursor_u32(types)};
    type.info = cursor_u32(types);
    type.size = cursor_u32(types);
    type.kind = type.info >> KIND_SHIFT & 0x1f;
    type.members = type.info & 0xffff;
    types->failed |= type.kind > ENUM64;
    type.details = cursor_take(types, types->failed ? 0 : details_size(type.kind, type.members));
    return type;
}

/* False if it has no types. */
static bool find_sections(struct span btf, struct span *types, struct span *strings)
{
    struct cursor header = cursor_over(btf);
    bool has_magic = cursor_u16(&header) == MAGIC;
    cursor_skip(&header, 2); /* version and flags */
    uint64_t base = cursor_u32(&header), start = base + cursor_u32(&header);
    *types = span_slice(btf, start, cursor_u32(&header));
    start = base + cursor_u32(&header);
    *strings = span_slice(btf, start, cursor_u32(&header));
    return has_magic && !header.failed && types->size;
}

static void add_with_older_kind(struct buffer *out, struct type type)
{
    if (type.kind == DECLARATION_TAG) {
        const uint32_t bits = 8;
        add_words(out, type.name, INT << KIND_SHIFT, 1);
        buffer_add(out, SPAN_OF(bits));
    } else if (type.kind == TYPE_TAG) {
        add_words(out, 0, CONST << KIND_SHIFT, type.size);
    } else if (type.kind == ENUM64) {
        add_words(out, type.name, UNION << KIND_SHIFT | type.members, type.size);
        for (struct cursor values = cursor_over(type.details); cursor_left(&values);
             cursor_u64(&values))
            add_words(out, cursor_u32(&values), 1, 0);
    } else {
        add_words(out, type.name, type.info, type.size);
        buffer_add(out, type.details);
    }
}

bool btf_add_with_older_kinds(struct buffer *out, struct span btf)
{
    struct span section, strings;
    if (!find_sections(btf, &section, &strings))
        return false;
    size_t start = (size_t)(section.data - btf.data);
    struct cursor types = cursor_over(section);
    buffer_add(out, span_head(btf, start));
    while (cursor_left(&types))
        add_with_older_kind(out, read_type(&types));
    buffer_add(out, span_after(btf, start + section.size));
    return !types.failed && !out->failed;
}

struct excerpt {
    struct span types, strings;
    VECTOR(uint32_t) offsets; /* of all types; ids start at 1 */
    VECTOR(uint32_t) kept;    /* their old ids */
    struct id_map new_ids;
    struct buffer new_types, new_strings;
    bool failed;
};

static struct span name_at(const struct excerpt *excerpt, uint32_t offset)
{
    struct cursor text = cursor_over(span_head(span_after(excerpt->strings, offset), LONGEST_NAME));
    return cursor_string(&text);
}

static uint32_t keep_name(struct excerpt *excerpt, uint32_t old)
{
    struct span name = name_at(excerpt, old);
    size_t offset = excerpt->new_strings.size;
    if (!name.size)
        return 0;
    buffer_add(&excerpt->new_strings, name);
    buffer_add_byte(&excerpt->new_strings, '\0');
    return (uint32_t)offset;
}

/* Its new id. */
static uint32_t keep_type(struct excerpt *excerpt, uint32_t old)
{
    if (old && !id_map_get(&excerpt->new_ids, old))
        excerpt->failed |= old > excerpt->offsets.count || !VECTOR_PUSH(&excerpt->kept, old) ||
                           !id_map_put(&excerpt->new_ids, old, excerpt->kept.count);
    return (uint32_t)id_map_get(&excerpt->new_ids, old);
}

static void copy_type(struct excerpt *excerpt, struct type type)
{
    struct buffer *out = &excerpt->new_types;
    struct cursor details = cursor_over(type.details);
    bool is_enum = type.kind == ENUM || type.kind == ENUM64;
    bool is_alias = (type.kind >= TYPEDEF && type.kind <= RESTRICT) || type.kind == TYPE_TAG;
    add_words(out, keep_name(excerpt, type.name), is_enum ? type.info - type.members : type.info,
              type.kind == POINTER ? 0
              : is_alias           ? keep_type(excerpt, type.size)
                                   : type.size);
    if (type.kind == INT)
        buffer_add(out, type.details);
    while (cursor_left(&details) && type.kind >= ARRAY && type.kind <= UNION) {
        uint32_t first = cursor_u32(&details), second = keep_type(excerpt, cursor_u32(&details));
        add_words(out, (type.kind == ARRAY ? keep_type : keep_name)(excerpt, first), second,
                  cursor_u32(&details));
    }
    excerpt->failed |= cursor_left(&details) && !is_enum && type.kind != INT;
}

bool btf_add_structures(struct buffer *out, struct span btf, const struct intern *names)
{
    struct excerpt excerpt = {0};
    excerpt.failed = !find_sections(btf, &excerpt.types, &excerpt.strings);
    for (struct cursor types = cursor_over(excerpt.types);
         !excerpt.failed && cursor_left(&types);) {
        excerpt.failed = !VECTOR_PUSH(&excerpt.offsets, (uint32_t)types.at);
        struct type type = read_type(&types);
        excerpt.failed |= types.failed;
        if (type.kind == STRUCT && type.name && intern_find(names, name_at(&excerpt, type.name)))
            keep_type(&excerpt, (uint32_t)excerpt.offsets.count);
    }
    buffer_add_byte(&excerpt.new_strings, '\0');
    for (size_t i = 0; !excerpt.failed && i < excerpt.kept.count; i++) {
        struct cursor at =
            cursor_at(excerpt.types, excerpt.offsets.items[excerpt.kept.items[i] - 1]);
        copy_type(&excerpt, read_type(&at));
    }
    uint32_t size = (uint32_t)excerpt.new_types.size;
    add_words(out, MAGIC | 1 << 16, HEADER_SIZE, 0);
    add_words(out, size, size, (uint32_t)excerpt.new_strings.size);
    buffer_add(out, buffer_span(&excerpt.new_types));
    buffer_add(out, buffer_span(&excerpt.new_strings));
    bool is_whole = !excerpt.failed && !excerpt.new_types.failed && !excerpt.new_strings.failed;
    VECTOR_FREE(&excerpt.offsets);
    VECTOR_FREE(&excerpt.kept);
    id_map_free(&excerpt.new_ids);
    buffer_free(&excerpt.new_types);
    buffer_free(&excerpt.new_strings);
    return is_whole && !out->failed;
}
