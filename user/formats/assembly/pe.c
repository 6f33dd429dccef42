#include "formats/assembly/pe.h"

enum {
    HEADER_POINTER_OFFSET = 0x3c,
    PE_SIGNATURE = 0x4550,
    PE32_PLUS = 0x20b,
    DEBUG_ENTRY_SIZE = 28,
    MAX_EXPORTS = 64,
};

bool pe_open(struct span bytes, bool is_loaded, struct pe *pe)
{
    *pe = (struct pe){.bytes = bytes, .is_loaded = is_loaded};
    struct cursor cursor = cursor_at(bytes, span_uint(bytes, HEADER_POINTER_OFFSET, 4));
    if (!span_starts_with(bytes, "MZ") || cursor_u32(&cursor) != PE_SIGNATURE)
        return false;
    pe->machine = cursor_u16(&cursor);
    size_t section_count = cursor_u16(&cursor);
    cursor_skip(&cursor, 12);
    size_t optional_size = cursor_u16(&cursor);
    cursor_skip(&cursor, 2);
    struct span optional = cursor_take(&cursor, optional_size);

    pe->directories = span_after(optional, span_uint(optional, 0, 2) == PE32_PLUS ? 112 : 96);
    if (section_count > PE_MAX_SECTIONS)
        return false;
    for (; pe->section_count < section_count; pe->section_count++) {
        struct pe_section *section = &pe->sections[pe->section_count];
        cursor_skip(&cursor, 12); /* its name, and its size in memory */
        section->rva = cursor_u32(&cursor);
        section->file_size = cursor_u32(&cursor);
        section->file_offset = cursor_u32(&cursor);
        cursor_skip(&cursor, 16);
    }
    return !cursor.failed;
}

bool pe_rva_of_offset(const struct pe *pe, uint64_t file_offset, uint32_t *rva)
{
    for (const struct pe_section *s = pe->sections; s < pe->sections + pe->section_count; s++) {
        if (file_offset - s->file_offset < s->file_size) {
            *rva = (uint32_t)(file_offset - s->file_offset + s->rva);
            return true;
        }
    }
    return false;
}

struct span pe_from(const struct pe *pe, uint32_t rva)
{
    for (const struct pe_section *s = pe->sections; s < pe->sections + pe->section_count; s++) {
        if (rva >= s->rva && rva - s->rva < s->file_size) {
            struct span section = span_after(pe->bytes, pe->is_loaded ? s->rva : s->file_offset);
            return span_after(span_head(section, s->file_size), rva - s->rva);
        }
    }
    return span_from("");
}

struct span pe_read_range(const struct pe *pe, struct cursor *pair)
{
    uint32_t rva = cursor_u32(pair), size = cursor_u32(pair);
    return span_slice(pe_from(pe, rva), 0, size);
}

struct span pe_directory(const struct pe *pe, enum pe_directory directory)
{
    struct cursor pair = cursor_at(pe->directories, (uint64_t)directory * 8);
    return pe_read_range(pe, &pair);
}

struct span pe_export(const struct pe *pe, const char *name)
{
    struct cursor directory = cursor_at(pe_directory(pe, PE_EXPORTS), 24);
    uint32_t count = cursor_u32(&directory);
    struct span addresses = pe_from(pe, cursor_u32(&directory));
    struct cursor names = cursor_over(pe_from(pe, cursor_u32(&directory)));
    struct cursor ordinals = cursor_over(pe_from(pe, cursor_u32(&directory)));
    for (uint32_t i = 0; i < count && i < MAX_EXPORTS; i++) {
        struct cursor text = cursor_over(pe_from(pe, cursor_u32(&names)));
        uint64_t ordinal = cursor_u16(&ordinals);
        if (span_is(cursor_string(&text), name))
            return pe_from(pe, (uint32_t)span_uint(addresses, ordinal * 4, 4));
    }
    return span_from("");
}

struct span pe_metadata(const struct pe *pe)
{
    struct cursor pair = cursor_at(pe_directory(pe, PE_CLI_HEADER), 8);
    return pe_read_range(pe, &pair);
}

struct pe_debug_entry pe_debug_entry(const struct pe *pe, enum pe_debug_type type, size_t index)
{
    struct cursor entries = cursor_over(pe_directory(pe, PE_DEBUG));
    while (cursor_left(&entries) >= DEBUG_ENTRY_SIZE) {
        struct span entry = cursor_take(&entries, DEBUG_ENTRY_SIZE);
        if (span_uint(entry, 12, 4) == type && index-- == 0) {
            struct span data = pe_from(pe, (uint32_t)span_uint(entry, 20, 4));
            return (struct pe_debug_entry){(uint32_t)span_uint(entry, 4, 4),
                                           (uint16_t)span_uint(entry, 10, 2),
                                           span_slice(data, 0, span_uint(entry, 16, 4))};
        }
    }
    return (struct pe_debug_entry){.data = span_from("")};
}
