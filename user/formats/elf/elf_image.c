#include "formats/elf/elf_image.h"

#include "base/allowance.h"

#include <gelf.h>

enum {
    MAX_SEGMENTS = 128,
    MAX_SECTIONS = 4096,
    MAX_NOTES_SIZE = 64 << 10,
    MAX_NAME_SHARING = 4, /* how much longer the symbols' names may be than their tables */
};

struct elf_symbol {
    struct span name; /* and all that follows it */
    uint64_t address, size;
    unsigned type, binding;
};

struct symbol_reader {
    struct cursor symbols;
    struct span names;
};

static struct span find_build_id(struct span notes)
{
    for (struct cursor cursor = cursor_over(notes); cursor_left(&cursor);) {
        uint64_t name_size = cursor_u32(&cursor), size = cursor_u32(&cursor),
                 type = cursor_u32(&cursor);
        struct span name = cursor_take(&cursor, (name_size + 3) / 4 * 4);
        struct span id = cursor_take(&cursor, size);
        if (type == NT_GNU_BUILD_ID && span_equals(name, SPAN_OF("GNU")))
            return span_head(id, 64);
        cursor_skip(&cursor, -size % 4);
    }
    return span_from("");
}

static bool read_segments(struct elf_image *image)
{
    GElf_Phdr header;
    for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
        struct elf_segment segment = {header.p_vaddr, header.p_offset, header.p_filesz,
                                      header.p_flags & PF_X, header.p_flags & PF_W};
        if (header.p_type == PT_LOAD && !VECTOR_PUSH(&image->segments, segment))
            return false;
        if (header.p_type == PT_NOTE && !image->build_id.size)
            image->build_id = find_build_id(span_head(
                span_slice(image->bytes, header.p_offset, header.p_filesz), MAX_NOTES_SIZE));
    }
    return true;
}

/* libelf allocates for each section. A count of 0 means that a larger one is kept elsewhere. */
static bool has_usual_counts(struct span bytes)
{
    uint64_t sections = span_uint(bytes, offsetof(Elf64_Ehdr, e_shnum), 2);
    return span_uint(bytes, offsetof(Elf64_Ehdr, e_phnum), 2) <= MAX_SEGMENTS &&
           sections <= MAX_SECTIONS &&
           (sections || !span_uint(bytes, offsetof(Elf64_Ehdr, e_shoff), 8));
}

bool elf_image_open(struct span bytes, struct elf_image *image)
{
    *image = (struct elf_image){.bytes = bytes};
    if (!span_starts_with(bytes, ELFMAG "\2\1") || !has_usual_counts(bytes) ||
        elf_version(EV_CURRENT) == EV_NONE)
        return false;
    image->elf = elf_memory((char *)bytes.data, bytes.size);
    GElf_Ehdr header;
    if (image->elf && gelf_getehdr(image->elf, &header) && read_segments(image)) {
        image->machine = header.e_machine;
        return true;
    }
    elf_image_close(image);
    return false;
}

void elf_image_close(struct elf_image *image)
{
    elf_end(image->elf);
    VECTOR_FREE(&image->segments);
    *image = (struct elf_image){0};
}

static struct span section_bytes(const struct elf_image *image, const GElf_Shdr *header)
{
    return span_slice(image->bytes, header->sh_offset,
                      header->sh_type == SHT_NOBITS ? 0 : header->sh_size);
}

struct elf_section elf_image_section(const struct elf_image *image, const char *name)
{
    size_t index;
    GElf_Shdr header;
    if (elf_getshdrstrndx(image->elf, &index) != 0 ||
        !gelf_getshdr(elf_getscn(image->elf, index), &header))
        return (struct elf_section){0};
    struct span names = section_bytes(image, &header);
    for (Elf_Scn *section = NULL;
         (section = elf_nextscn(image->elf, section)) && gelf_getshdr(section, &header);) {
        if (span_holds_string(span_after(names, header.sh_name), name))
            return (struct elf_section){section_bytes(image, &header), header.sh_addr,
                                        header.sh_size};
    }
    return (struct elf_section){0};
}

static const struct elf_segment *find_segment(const struct elf_image *image, uint64_t address)
{
    VECTOR_FOR_EACH (segment, &image->segments)
        if (address - segment->address < segment->file_size)
            return segment;
    return NULL;
}

struct span elf_image_from(const struct elf_image *image, uint64_t address)
{
    const struct elf_segment *segment = find_segment(image, address);
    if (!segment)
        return span_from("");
    return span_after(span_slice(image->bytes, segment->offset, segment->file_size),
                      address - segment->address);
}

bool elf_image_offset_of(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const struct elf_segment *segment = find_segment(image, address);
    if (segment)
        *offset = address - segment->address + segment->offset;
    return segment != NULL;
}

bool elf_image_mapping_address(const struct elf_image *image, uint64_t offset, uint64_t size,
                               uint64_t *address)
{
    VECTOR_FOR_EACH (segment, &image->segments) {
        if (segment->is_executable && offset < segment->offset + segment->file_size &&
            segment->offset < offset + size) {
            *address = segment->address - segment->offset + offset;
            return true;
        }
    }
    return false;
}

static struct symbol_reader read_symbols(const struct elf_image *image, const char *symbols,
                                         const char *names)
{
    return (struct symbol_reader){cursor_over(elf_image_section(image, symbols).bytes),
                                  elf_image_section(image, names).bytes};
}

/* Skips symbols that the file only refers to. */
static bool next_symbol(struct symbol_reader *reader, struct elf_symbol *symbol)
{
    struct cursor *cursor = &reader->symbols;
    while (cursor_left(cursor) >= sizeof(Elf64_Sym)) {
        struct span name = span_after(reader->names, cursor_u32(cursor));
        unsigned info = cursor_u16(cursor) & 0xff, section = cursor_u16(cursor);
        uint64_t address = cursor_u64(cursor), size = cursor_u64(cursor);
        *symbol =
            (struct elf_symbol){name, address, size, ELF64_ST_TYPE(info), ELF64_ST_BIND(info)};
        if (section != SHN_UNDEF && span_uint(name, 0, 1))
            return true;
    }
    return false;
}

static bool add_functions(struct symbol_reader reader, struct symbol_table *table)
{
    uint64_t allowance = (reader.symbols.bytes.size + reader.names.size) * MAX_NAME_SHARING;
    for (struct elf_symbol symbol; next_symbol(&reader, &symbol);) {
        if ((symbol.type != STT_FUNC && symbol.type != STT_GNU_IFUNC) || !symbol.size ||
            symbol.size > UINT32_MAX)
            continue;
        /* Of aliases, "malloc" reads better than "__libc_malloc". */
        unsigned rank = (symbol.name.data[0] != '_') * 2 + (symbol.binding == STB_GLOBAL);
        struct cursor text = cursor_over(symbol.name);
        struct span name = cursor_string(&text),
                    unversioned = span_head(name, span_find(name, "@"));
        if (!spend(&allowance, text.at))
            return false;
        if (!text.failed &&
            !symbol_table_add(table, symbol.address, (uint32_t)symbol.size, unversioned, rank))
            return false;
    }
    return true;
}

bool elf_image_add_functions(const struct elf_image *image, struct symbol_table *table)
{
    return add_functions(read_symbols(image, ".symtab", ".strtab"), table) &&
           add_functions(read_symbols(image, ".dynsym", ".dynstr"), table);
}

static uint64_t find_symbol(struct symbol_reader reader, const char *name)
{
    for (struct elf_symbol symbol; next_symbol(&reader, &symbol);)
        if (span_holds_string(symbol.name, name))
            return symbol.address;
    return 0;
}

uint64_t elf_image_export(const struct elf_image *image, const char *name)
{
    return find_symbol(read_symbols(image, ".dynsym", ".dynstr"), name);
}

uint64_t elf_image_symbol(const struct elf_image *image, const char *name)
{
    return find_symbol(read_symbols(image, ".symtab", ".strtab"), name);
}
