#include "runtimes/native_aot/aot_image.h"

#include "formats/assembly/native_format.h"
#include "formats/elf/relocations.h"

enum {
    HEADER_SIGNATURE = 0x525452,
    HEADER_SIZE = 16,
    ROW_SIZE = 24,       /* id, flags, start, end */
    SHORT_ROW_SIZE = 16, /* id, size, start */
    METADATA_MAGIC = (int)0xdeaddffd,
    OLDEST_FORMAT = 9,
    NEWEST_FORMAT = 26,
    FIRST_FORMAT_WITH_7_BIT_KINDS = 11,
};

static const uint32_t table_ids[AOT_TABLE_COUNT] = {
    [AOT_TYPE_MAP] = 301, [AOT_INVOKE_MAP] = 306,      [AOT_REFERENCES] = 308,
    [AOT_METADATA] = 313, [AOT_STACK_TRACE_MAP] = 327,
};

/* Some linkers leave a pointer's value to its relocation alone. */
static uint64_t pointer_at(const struct elf_image *file, uint64_t place)
{
    uint64_t stored = span_uint(elf_image_from(file, place), 0, sizeof(stored));
    struct relocations relocations = relocations_of(file);
    for (struct elf_pointer pointer; !stored && relocations_next(&relocations, &pointer);)
        stored = pointer.place == place ? pointer.target : 0;
    return stored;
}

static void find_table(struct aot_image *image, uint64_t row, uint64_t row_size)
{
    uint64_t id = span_uint(elf_image_from(image->file, row), 0, 4);
    for (size_t i = 0; i < AOT_TABLE_COUNT; i++) {
        if (id != table_ids[i])
            continue;
        uint64_t start = pointer_at(image->file, row + 8);
        uint64_t size = row_size == ROW_SIZE ? pointer_at(image->file, row + 16) - start
                                             : span_uint(elf_image_from(image->file, row), 4, 4);
        struct span bytes = span_slice(elf_image_from(image->file, start), 0, size);
        image->tables[i] = (struct elf_section){bytes, start, bytes.size};
    }
}

static bool read_types(struct aot_image *image)
{
    size_t end;
    struct cursor entries = hash_table_entries(image->tables[AOT_TYPE_MAP].bytes, &end);
    while (!entries.failed && entries.at < end) {
        struct cursor entry = hash_table_next(&entries);
        uint64_t type = aot_image_reference(image, cursor_varint(&entry));
        uint32_t token = cursor_varint(&entry);
        if (type && token && !id_map_put(&image->types, type, token))
            return false;
    }
    return true;
}

const char *aot_image_open(struct aot_image *image, const struct elf_image *file)
{
    uint64_t header = pointer_at(file, elf_image_section(file, "__modules").address);
    struct span bytes = elf_image_from(file, header);
    *image = (struct aot_image){.file = file, .format = (unsigned)span_uint(bytes, 4, 2)};
    image->kind_bits = image->format >= FIRST_FORMAT_WITH_7_BIT_KINDS ? 7 : 8;
    if (span_uint(bytes, 0, 4) != HEADER_SIGNATURE)
        return "its NativeAOT header is missing or corrupt";
    uint64_t row_size = span_uint(bytes, 14, 1);
    if (image->format < OLDEST_FORMAT || image->format > NEWEST_FORMAT ||
        (row_size != ROW_SIZE && row_size != SHORT_ROW_SIZE))
        return "dotprof reads the NativeAOT tables of .NET 8 to 11 only";
    for (uint64_t i = 0; i < span_uint(bytes, 12, 1); i++)
        find_table(image, header + HEADER_SIZE + i * row_size, row_size);
    if ((int)span_uint(image->tables[AOT_METADATA].bytes, 0, 4) != METADATA_MAGIC)
        return "its NativeAOT metadata is missing or corrupt";
    return read_types(image) ? NULL : "its NativeAOT tables do not fit in memory";
}

void aot_image_close(struct aot_image *image)
{
    id_map_free(&image->types);
}

uint64_t aot_image_reference(const struct aot_image *image, uint32_t index)
{
    const struct elf_section *table = &image->tables[AOT_REFERENCES];
    int32_t distance = (int32_t)span_uint(table->bytes, index * UINT64_C(4), 4);
    return distance ? table->address + index * UINT64_C(4) + (uint64_t)(int64_t)distance : 0;
}

bool aot_image_names_methods(const struct aot_image *image)
{
    return span_uint(image->tables[AOT_STACK_TRACE_MAP].bytes, 0, 4) > 0;
}
