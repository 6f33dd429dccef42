#include "formats/assembly/bundle.h"

#include "base/allowance.h"

static const char marker[] = "\x8b\x12\x02\xb9\x6a\x61\x20\x38\x72\x7b\x93\x02\x14\xd7\xa0\x32"
                             "\x13\xf5\xb9\xe6\xef\xae\x33\x18\xee\x3b\x2d\xce\x24\xb3\x6a\xae";

enum {
    FIRST_VERSION_WITH_SETTINGS = 2,
    FIRST_VERSION_WITH_COMPRESSION = 6,
    SETTINGS_SIZE = 40,
    MAX_FILES = 65536,
};

/* The bundler writes the table's offset just before a marker in the host's data. */
static uint64_t find_table(const struct elf_image *host)
{
    uint64_t allowance = host->bytes.size;
    VECTOR_FOR_EACH (segment, &host->segments) {
        struct span data =
            span_slice(host->bytes, segment->offset, segment->is_writable ? segment->file_size : 0);
        size_t at = span_find(data, marker);
        if (at < data.size)
            return span_uint(data, at - 8, 8);
        if (!spend(&allowance, data.size))
            break;
    }
    return 0;
}

void bundle_read(const struct elf_image *host, struct bundle *bundle)
{
    *bundle = (struct bundle){0};
    uint64_t table = find_table(host);
    struct cursor cursor = cursor_at(host->bytes, table ? table : UINT64_MAX);
    uint32_t version = cursor_u32(&cursor);
    cursor_skip(&cursor, 4);
    uint32_t count = cursor_u32(&cursor);
    cursor_skip(&cursor, cursor_uleb128(&cursor)); /* its id */
    cursor_skip(&cursor, version >= FIRST_VERSION_WITH_SETTINGS ? SETTINGS_SIZE : 0);
    for (uint32_t i = 0; i < count && i < MAX_FILES; i++) {
        struct bundle_file file = {.offset = cursor_u64(&cursor)};
        file.size = cursor_u64(&cursor);
        uint64_t compressed_size =
            version >= FIRST_VERSION_WITH_COMPRESSION ? cursor_u64(&cursor) : 0;
        cursor_skip(&cursor, 1); /* its type */
        file.path = cursor_take(&cursor, cursor_uleb128(&cursor));
        file.is_compressed = compressed_size > 0;
        file.stored =
            span_slice(host->bytes, file.offset, compressed_size ? compressed_size : file.size);
        if (cursor.failed || !VECTOR_PUSH(&bundle->files, file))
            break;
    }
    VECTOR_SORT(&bundle->files, compare_first_u64);
}

const struct bundle_file *bundle_file_at(const struct bundle *bundle, uint64_t offset)
{
    size_t rank = VECTOR_RANK(&bundle->files, offset);
    const struct bundle_file *file = rank ? &bundle->files.items[rank - 1] : NULL;
    return file && offset - file->offset < file->stored.size ? file : NULL;
}

const struct bundle_file *bundle_file_named(const struct bundle *bundle, struct span base_name)
{
    VECTOR_FOR_EACH (file, &bundle->files)
        if (span_equals(span_basename(file->path), base_name))
            return file;
    return NULL;
}
