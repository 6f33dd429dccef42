#include "formats/elf/btf.h"

#include "base/cursor.h"

enum {
    MAGIC = 0xeb9f,
    KIND_SHIFT = 24,
    INT = 1,
    ARRAY = 3,
    STRUCT = 4,
    UNION = 5,
    ENUM = 6,
    CONST = 10,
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

static void add_type(struct buffer *out, struct cursor *types)
{
    uint32_t name = cursor_u32(types), info = cursor_u32(types), size = cursor_u32(types);
    uint32_t kind = info >> KIND_SHIFT & 0x1f, members = info & 0xffff;
    types->failed |= kind > ENUM64;
    struct span details = cursor_take(types, types->failed ? 0 : details_size(kind, members));
    if (kind == DECLARATION_TAG) {
        const uint32_t bits = 8;
        add_words(out, name, INT << KIND_SHIFT, 1);
        buffer_add(out, SPAN_OF(bits));
    } else if (kind == TYPE_TAG) {
        add_words(out, 0, CONST << KIND_SHIFT, size);
    } else if (kind == ENUM64) {
        add_words(out, name, UNION << KIND_SHIFT | members, size);
        for (struct cursor values = cursor_over(details); cursor_left(&values); cursor_u64(&values))
            add_words(out, cursor_u32(&values), 1, 0);
    } else {
        add_words(out, name, info, size);
        buffer_add(out, details);
    }
}

bool btf_add_with_older_kinds(struct buffer *out, struct span btf)
{
    struct cursor header = cursor_over(btf);
    bool has_magic = cursor_u16(&header) == MAGIC;
    cursor_skip(&header, 2); /* version and flags */
    uint64_t start = cursor_u32(&header);
    start += cursor_u32(&header);
    uint32_t size = cursor_u32(&header);
    struct cursor types = cursor_over(span_slice(btf, start, size));
    if (!has_magic || header.failed || !types.bytes.size || types.bytes.size != size)
        return false;
    buffer_add(out, span_head(btf, start));
    while (cursor_left(&types))
        add_type(out, &types);
    buffer_add(out, span_after(btf, start + size));
    return !types.failed && !out->failed;
}
