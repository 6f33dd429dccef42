#include "formats/assembly/metadata.h"

enum {

    MAX_ROWS = 0xffffff,
    MAX_STRING_SIZE = 16 * 1024,
    EXTRA_DATA_FLAG = 0x40,
};

/* A column is a table's number, for an index into that table, or one of these. */
enum column {
    U16 = TABLE_COUNT,
    U32,
    STRING,
    GUID,
    BLOB,
    TYPE_DEF_OR_REF,
    HAS_CONSTANT,
    HAS_ATTRIBUTE,
    HAS_MARSHAL,
    HAS_SECURITY,
    MEMBER_PARENT,
    HAS_SEMANTICS,
    METHOD_DEF_OR_REF,
    FORWARDED,
    IMPLEMENTATION,
    ATTRIBUTE_TYPE,
    SCOPE,
    TYPE_OR_METHOD,
    COLUMN_KINDS,
    UNUSED = TABLE_COUNT - 1,
};

struct kinds {
    uint8_t count, items[22];
};

#define KINDS(...)                                                                                 \
    {                                                                                              \
        sizeof((uint8_t[]){__VA_ARGS__}),                                                          \
        {                                                                                          \
            __VA_ARGS__                                                                            \
        }                                                                                          \
    }

/* The tables that each coded index can refer to (II.24.2.6). */
static const struct kinds coded[COLUMN_KINDS] = {
    [TYPE_DEF_OR_REF] = KINDS(0x02, 0x01, 0x1b),
    [HAS_CONSTANT] = KINDS(0x04, 0x08, 0x17),
    [HAS_ATTRIBUTE] = KINDS(0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14, 0x11,
                            0x1a, 0x1b, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2a, 0x2c, 0x2b),
    [HAS_MARSHAL] = KINDS(0x04, 0x08),
    [HAS_SECURITY] = KINDS(0x02, 0x06, 0x20),
    [MEMBER_PARENT] = KINDS(0x02, 0x01, 0x1a, 0x06, 0x1b),
    [HAS_SEMANTICS] = KINDS(0x14, 0x17),
    [METHOD_DEF_OR_REF] = KINDS(0x06, 0x0a),
    [FORWARDED] = KINDS(0x04, 0x06),
    [IMPLEMENTATION] = KINDS(0x26, 0x23, 0x27),
    [ATTRIBUTE_TYPE] = KINDS(UNUSED, UNUSED, 0x06, 0x0a, UNUSED),
    [SCOPE] = KINDS(0x00, 0x1a, 0x23, 0x01),
    [TYPE_OR_METHOD] = KINDS(0x02, 0x06),
};

/* Every table's columns (II.22), up to the last one in use: each table's place depends on them. */
static const struct kinds schema[TABLE_COUNT] = {
    [0x00] = KINDS(U16, STRING, GUID, GUID, GUID),
    [0x01] = KINDS(SCOPE, STRING, STRING),
    [0x02] = KINDS(U32, STRING, STRING, TYPE_DEF_OR_REF, 0x04, 0x06),
    [0x03] = KINDS(0x04),
    [0x04] = KINDS(U16, STRING, BLOB),
    [0x05] = KINDS(0x06),
    [0x06] = KINDS(U32, U16, U16, STRING, BLOB, 0x08),
    [0x07] = KINDS(0x08),
    [0x08] = KINDS(U16, U16, STRING),
    [0x09] = KINDS(0x02, TYPE_DEF_OR_REF),
    [0x0a] = KINDS(MEMBER_PARENT, STRING, BLOB),
    [0x0b] = KINDS(U16, HAS_CONSTANT, BLOB),
    [0x0c] = KINDS(HAS_ATTRIBUTE, ATTRIBUTE_TYPE, BLOB),
    [0x0d] = KINDS(HAS_MARSHAL, BLOB),
    [0x0e] = KINDS(U16, HAS_SECURITY, BLOB),
    [0x0f] = KINDS(U16, U32, 0x02),
    [0x10] = KINDS(U32, 0x04),
    [0x11] = KINDS(BLOB),
    [0x12] = KINDS(0x02, 0x14),
    [0x13] = KINDS(0x14),
    [0x14] = KINDS(U16, STRING, TYPE_DEF_OR_REF),
    [0x15] = KINDS(0x02, 0x17),
    [0x16] = KINDS(0x17),
    [0x17] = KINDS(U16, STRING, BLOB),
    [0x18] = KINDS(U16, 0x06, HAS_SEMANTICS),
    [0x19] = KINDS(0x02, METHOD_DEF_OR_REF, METHOD_DEF_OR_REF),
    [0x1a] = KINDS(STRING),
    [0x1b] = KINDS(BLOB),
    [0x1c] = KINDS(U16, FORWARDED, STRING, 0x1a),
    [0x1d] = KINDS(U32, 0x04),
    [0x1e] = KINDS(U32, U32),
    [0x1f] = KINDS(U32),
    [0x20] = KINDS(U32, U16, U16, U16, U16, U32, BLOB, STRING, STRING),
    [0x21] = KINDS(U32),
    [0x22] = KINDS(U32, U32, U32),
    [0x23] = KINDS(U16, U16, U16, U16, U32, BLOB, STRING, STRING, BLOB),
    [0x24] = KINDS(U32, 0x23),
    [0x25] = KINDS(U32, U32, U32, 0x23),
    [0x26] = KINDS(U32, STRING, BLOB),
    [0x27] = KINDS(U32, U32, STRING, STRING, IMPLEMENTATION),
    [0x28] = KINDS(U32, U32, STRING, IMPLEMENTATION),
    [0x29] = KINDS(0x02, 0x02),
    [0x2a] = KINDS(U16, U16, TYPE_OR_METHOD, STRING),
    [0x2b] = KINDS(METHOD_DEF_OR_REF, BLOB),
    [0x2c] = KINDS(0x2a, TYPE_DEF_OR_REF),
    [0x30] = KINDS(BLOB, GUID, BLOB, GUID),
    [0x31] = KINDS(0x30, BLOB), /* as many as the assembly has methods, so it stands for those */
    [0x32] = KINDS(0x31, 0x35, 0x33, 0x34, U32, U32),
    [0x33] = KINDS(U16, U16, STRING),
    [0x34] = KINDS(STRING, BLOB),
    [0x35] = KINDS(0x35, BLOB),
    [0x36] = KINDS(0x31, 0x31),
};

static unsigned tag_bits(const struct kinds *targets)
{
    unsigned bits = 0;
    while (1U << bits < targets->count)
        bits++;
    return bits;
}

static unsigned column_size(const struct metadata *metadata, unsigned kind, unsigned wide_heaps)
{
    if (kind < TABLE_COUNT)
        return metadata->tables[kind].count > 0xffff ? 4 : 2;
    if (kind == U16 || kind == U32)
        return kind == U16 ? 2 : 4;
    if (kind <= BLOB)
        return wide_heaps >> (kind - STRING) & 1 ? 4 : 2;
    for (size_t i = 0; i < coded[kind].count; i++)
        if (metadata->tables[coded[kind].items[i]].count >> (16 - tag_bits(&coded[kind])))
            return 4;
    return 2;
}

static bool read_tables(struct span stream, struct metadata *metadata)
{
    struct cursor cursor = cursor_at(stream, 6);
    unsigned wide_heaps = cursor_u8(&cursor);
    cursor_skip(&cursor, 1);
    uint64_t present = cursor_u64(&cursor);
    cursor_skip(&cursor, 8);
    for (unsigned i = 0; i < TABLE_COUNT; i++)
        metadata->tables[i].count = present >> i & 1 ? cursor_u32(&cursor) : 0;
    if (wide_heaps & EXTRA_DATA_FLAG)
        cursor_skip(&cursor, 4);

    for (unsigned i = 0; i <= TABLE_STATE_MACHINE; i++) {
        struct metadata_table *table = &metadata->tables[i];
        if (table->count > MAX_ROWS || (table->count && !schema[i].count))
            return false;
        for (unsigned column = 0; column < schema[i].count; column++) {
            table->row_size += column_size(metadata, schema[i].items[column], wide_heaps);
            table->offsets[column + 1] = table->row_size;
        }
        table->rows = cursor_take(&cursor, (uint64_t)table->count * table->row_size);
    }
    /* With a pointer table, as under edit and continue, a type's methods are not consecutive. */
    return !cursor.failed && !metadata->tables[TABLE_METHOD_POINTER].count;
}

bool metadata_open(struct span bytes, struct metadata *metadata)
{
    *metadata = (struct metadata){0};
    struct cursor cursor = cursor_over(bytes);
    if (cursor_u32(&cursor) != METADATA_SIGNATURE)
        return false;
    cursor_skip(&cursor, 8);
    cursor_skip(&cursor, (uint64_t)cursor_u32(&cursor) + 2);
    struct span tables = {0};
    for (unsigned count = cursor_u16(&cursor); count > 0 && !cursor.failed; count--) {
        uint32_t offset = cursor_u32(&cursor), size = cursor_u32(&cursor);
        struct span stream = span_slice(bytes, offset, size), name = cursor_string(&cursor);
        cursor_skip(&cursor, 3 - name.size % 4);
        cursor.failed |= stream.size != size;
        if (span_is(name, "#~") || span_is(name, "#-"))
            tables = stream;
        else if (span_is(name, "#Strings"))
            metadata->strings = stream;
        else if (span_is(name, "#Blob"))
            metadata->blobs = stream;
        else if (span_is(name, "#GUID"))
            metadata->guids = stream;
        else if (span_is(name, "#Pdb"))
            metadata->pdb_header = stream;
    }
    if (!cursor.failed && read_tables(tables, metadata))
        return true;
    *metadata = (struct metadata){0};
    return false;
}

bool metadata_has(const struct metadata *metadata, uint32_t token)
{
    return TOKEN_TABLE(token) < TABLE_COUNT &&
           TOKEN_ROW(token) - 1 < metadata->tables[TOKEN_TABLE(token)].count;
}

static inline uint32_t read_cell(const struct metadata_table *table, uint64_t index,
                                 unsigned column)
{
    struct cursor cell = cursor_at(table->rows, index * table->row_size + table->offsets[column]);
    return table->offsets[column + 1] - table->offsets[column] == 2 ? cursor_u16(&cell)
                                                                    : cursor_u32(&cell);
}

uint32_t metadata_cell(const struct metadata *metadata, uint32_t token, unsigned column)
{
    if (!metadata_has(metadata, token) || column >= schema[TOKEN_TABLE(token)].count)
        return 0;
    return read_cell(&metadata->tables[TOKEN_TABLE(token)], TOKEN_ROW(token) - 1, column);
}

uint32_t metadata_reference(const struct metadata *metadata, uint32_t token, unsigned column)
{
    uint32_t value = metadata_cell(metadata, token, column);
    if (!value)
        return 0;
    const struct kinds *targets = &coded[schema[TOKEN_TABLE(token)].items[column]];
    uint32_t row = value >> tag_bits(targets), tag = value - (row << tag_bits(targets));
    return tag < targets->count && row <= MAX_ROWS ? TOKEN(targets->items[tag], row) : 0;
}

struct span metadata_string(const struct metadata *metadata, uint32_t token, unsigned column)
{
    struct span rest = span_after(metadata->strings, metadata_cell(metadata, token, column));
    struct cursor cursor = cursor_over(span_head(rest, MAX_STRING_SIZE));
    return cursor_string(&cursor);
}

struct span metadata_blob_at(const struct metadata *metadata, uint32_t offset)
{
    struct cursor cursor = cursor_at(metadata->blobs, offset);
    return cursor_take(&cursor, cursor_compressed(&cursor));
}

struct span metadata_blob(const struct metadata *metadata, uint32_t token, unsigned column)
{
    return metadata_blob_at(metadata, metadata_cell(metadata, token, column));
}

uint32_t metadata_search(const struct metadata *metadata, enum table table, unsigned column,
                         uint32_t value)
{
    const struct metadata_table *rows = &metadata->tables[table];
    uint32_t low = 0, high = rows->count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (read_cell(rows, middle, column) <= value)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? TOKEN(table, low) : 0;
}

uint32_t metadata_enclosing_type(const struct metadata *metadata, uint32_t token)
{
    if (TOKEN_TABLE(token) == TABLE_TYPE_REF) {
        uint32_t scope = metadata_reference(metadata, token, TYPE_REF_SCOPE);
        return TOKEN_TABLE(scope) == TABLE_TYPE_REF ? scope : 0;
    }
    uint32_t nesting =
        metadata_search(metadata, TABLE_NESTED_CLASS, NESTED_CLASS_INNER, TOKEN_ROW(token));
    if (!nesting || metadata_cell(metadata, nesting, NESTED_CLASS_INNER) != TOKEN_ROW(token))
        return 0;
    return TOKEN(TABLE_TYPE_DEF, TOKEN_ROW(metadata_cell(metadata, nesting, NESTED_CLASS_OUTER)));
}

uint32_t metadata_method_owner(const struct metadata *metadata, uint32_t token)
{
    return metadata_has(metadata, token)
               ? metadata_search(metadata, TABLE_TYPE_DEF, TYPE_DEF_METHODS, TOKEN_ROW(token))
               : 0;
}

bool metadata_returns_void(const struct metadata *metadata, uint32_t token)
{
    struct cursor signature = cursor_at(metadata_blob(metadata, token, METHOD_DEF_SIGNATURE), 1);
    cursor_compressed(&signature); /* the count of parameters */
    return cursor_u8(&signature) == 1;
}

bool metadata_is_runtime_async(const struct metadata *metadata, uint32_t token)
{
    enum {
        IMPLEMENTATION_ASYNC = 0x2000
    };
    return metadata && TOKEN_TABLE(token) == TABLE_METHOD_DEF &&
           metadata_cell(metadata, token, METHOD_DEF_IMPLEMENTATION) & IMPLEMENTATION_ASYNC;
}

struct span metadata_mvid(const struct metadata *metadata)
{
    uint32_t index = metadata_cell(metadata, TOKEN(TABLE_MODULE, 1), MODULE_MVID);
    return span_slice(metadata->guids, (uint64_t)(index - 1) * GUID_SIZE, GUID_SIZE);
}

struct span metadata_assembly_name(const struct metadata *metadata)
{
    return metadata_string(metadata, TOKEN(TABLE_ASSEMBLY, 1), ASSEMBLY_NAME);
}

uint32_t cursor_compressed(struct cursor *cursor)
{
    uint32_t first = cursor_u8(cursor);
    if (first < 0x80)
        return first;
    if (first < 0xc0)
        return (first & 0x3f) << 8 | cursor_u8(cursor);
    cursor->failed |= first >= 0xe0;
    return (first & 0x1f) << 24 | __builtin_bswap32((uint32_t)cursor_uint(cursor, 3)) >> 8;
}

int32_t cursor_compressed_signed(struct cursor *cursor)
{
    size_t start = cursor->at;
    uint32_t rotated = cursor_compressed(cursor);
    size_t size = cursor->at - start;
    int32_t range = size == 1 ? 1 << 6 : size == 2 ? 1 << 13 : 1 << 28;
    return (int32_t)(rotated >> 1) - (rotated & 1 ? range : 0);
}

void guid_add(struct buffer *out, struct span guid, const char *separator)
{
    buffer_printf(out, "%08x%s%04x%s%04x%s", (unsigned)span_uint(guid, 0, 4), separator,
                  (unsigned)span_uint(guid, 4, 2), separator, (unsigned)span_uint(guid, 6, 2),
                  separator);
    buffer_add_hex(out, span_slice(guid, 8, 2));
    buffer_add_text(out, separator);
    buffer_add_hex(out, span_slice(guid, 10, 6));
}
