#include "formats/assembly/pdb.h"

#include "base/compression.h"

enum {
    MAX_CODEVIEW_ENTRIES = 4,
    MAX_EMBEDDED_SIZE = 256 << 20,
    MAX_PATH_SIZE = 4096,
    MAX_STATE_MACHINES = 1 << 16,
    STATE_MACHINE_BODY = 0, /* the columns of its table */
    STATE_MACHINE_STARTER = 1,
    PORTABLE_VERSION = 0x504d,
};

struct pdb_reference pdb_reference_of(const struct pe *pe)
{
    struct pdb_reference reference = {0};
    /* A ReadyToRun image also names a Windows PDB for its native code. */
    for (size_t i = 0; i < MAX_CODEVIEW_ENTRIES && !reference.guid.size; i++) {
        struct pe_debug_entry entry = pe_debug_entry(pe, PE_DEBUG_CODEVIEW, i);
        struct cursor cursor = cursor_over(entry.data);
        if (entry.minor_version != PORTABLE_VERSION || !cursor_accept(&cursor, "RSDS"))
            continue;
        reference.guid = cursor_take(&cursor, GUID_SIZE);
        reference.stamp = entry.stamp;
        cursor_skip(&cursor, 4); /* age */
        struct span name = span_basename(cursor_string(&cursor));
        size_t backslash = span_find_last(name, '\\');
        reference.file_name = backslash < name.size ? span_after(name, backslash + 1) : name;
    }
    struct cursor checksum = cursor_over(pe_debug_entry(pe, PE_DEBUG_PDB_CHECKSUM, 0).data);
    reference.checksum_algorithm = cursor_string(&checksum);
    reference.checksum = cursor_rest(&checksum);
    return reference;
}

bool pdb_add_embedded(const struct pe *pe, struct buffer *out)
{
    struct cursor cursor = cursor_over(pe_debug_entry(pe, PE_DEBUG_EMBEDDED_PDB, 0).data);
    if (!cursor_accept(&cursor, "MPDB"))
        return false;
    uint32_t size = cursor_u32(&cursor);
    if (size <= MAX_EMBEDDED_SIZE)
        inflate_add(out, cursor_rest(&cursor), size);
    return true;
}

const char *pdb_open(struct span bytes, const struct pdb_reference *reference, struct metadata *pdb)
{
    if (span_starts_with(bytes, "Microsoft C/C++"))
        return "it is a Windows PDB; build with DebugType=portable";
    if (!metadata_open(bytes, pdb) || !pdb->pdb_header.size)
        return "it is cut, corrupt, or not a portable PDB";
    if (!span_equals(span_head(pdb->pdb_header, GUID_SIZE), reference->guid) ||
        span_uint(pdb->pdb_header, GUID_SIZE, 4) != reference->stamp)
        return "it is for another build of the assembly";
    return NULL;
}

/* A separator, then the blobs that it joins. */
static void add_document_name(const struct metadata *pdb, uint32_t document, struct buffer *out)
{
    struct cursor parts =
        cursor_over(metadata_blob(pdb, TOKEN(TABLE_DOCUMENT, TOKEN_ROW(document)), DOCUMENT_NAME));
    int separator = cursor_u8(&parts);
    for (bool is_first = true; cursor_left(&parts) && out->size < MAX_PATH_SIZE; is_first = false) {
        if (separator && !is_first)
            buffer_add_byte(out, separator);
        buffer_add(out, span_head(metadata_blob_at(pdb, cursor_compressed(&parts)), MAX_PATH_SIZE));
    }
}

/* Moves *line to the next point's. False for a hidden point, which leaves it alone. */
static bool read_point(struct cursor *points, uint32_t *line)
{
    uint32_t lines = cursor_compressed(points), columns = cursor_compressed(points);
    if (lines == 0 && columns == 0)
        return false;
    *line += *line ? (uint32_t)cursor_compressed_signed(points) : cursor_compressed(points);
    cursor_compressed(points); /* the column */
    return true;
}

/* The row of the MoveNext that an async method or an iterator only starts; or 0. */
static uint32_t body_started_by(const struct metadata *pdb, uint32_t method_row)
{
    for (uint32_t i = 1; i <= pdb->tables[TABLE_STATE_MACHINE].count && i <= MAX_STATE_MACHINES;
         i++)
        if (metadata_cell(pdb, TOKEN(TABLE_STATE_MACHINE, i), STATE_MACHINE_STARTER) == method_row)
            return metadata_cell(pdb, TOKEN(TABLE_STATE_MACHINE, i), STATE_MACHINE_BODY);
    return 0;
}

uint32_t pdb_find_line(const struct metadata *pdb, uint32_t token, uint32_t il_offset,
                       struct buffer *file)
{
    uint32_t row = TOKEN(TABLE_METHOD_DEBUG, TOKEN_ROW(token));
    if (!metadata_blob(pdb, row, METHOD_DEBUG_POINTS).size) {
        row = TOKEN(TABLE_METHOD_DEBUG, TOKEN_ROW(body_started_by(pdb, TOKEN_ROW(token))));
        il_offset = 0;
    }
    struct cursor points = cursor_over(metadata_blob(pdb, row, METHOD_DEBUG_POINTS));
    cursor_compressed(&points); /* the locals' signature */
    uint32_t document = metadata_cell(pdb, row, METHOD_DEBUG_DOCUMENT), found_document = 0,
             line = 0;
    if (!document)
        document = cursor_compressed(&points);

    uint64_t offset = 0;
    for (bool is_first = true; cursor_left(&points); is_first = false) {
        uint32_t step = cursor_compressed(&points);
        if (step == 0 && !is_first) {
            document = cursor_compressed(&points);
            continue;
        }
        offset += step;
        /* The code before the first statement counts as part of it. */
        if (offset > il_offset && line)
            break;
        if (read_point(&points, &line))
            found_document = document;
    }
    if (points.failed || !line)
        return 0;
    add_document_name(pdb, found_document, file);
    return line;
}
