#include "formats/elf/dwarf_lines.h"

#include <dwarf.h>

enum {
    MAX_SCOPE_DEPTH = 128,
};

struct search {
    uint64_t address;
    Dwarf_Files *files;
    struct source_frame *frames;
    size_t count;
};

/* Not every compiler writes .debug_aranges, so each unit is asked for its own. */
static void index_units(struct dwarf_lines *lines)
{
    size_t header_size;
    for (Dwarf_Off offset = 0, next;
         dwarf_nextcu(lines->dwarf, offset, &next, &header_size, NULL, NULL, NULL) == 0;
         offset = next) {
        Dwarf_Die unit;
        Dwarf_Addr base, start, end;
        if (!dwarf_offdie(lines->dwarf, offset + header_size, &unit))
            continue;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&unit, at, &base, &start, &end)) > 0;)
            if (start && start < end &&
                !VECTOR_PUSH(&lines->units, (struct dwarf_unit){start, end, offset + header_size}))
                break;
    }
    VECTOR_SORT(&lines->units, compare_first_u64);
}

void dwarf_lines_open(struct dwarf_lines *lines, const struct elf_image *image,
                      const struct elf_image *shared)
{
    *lines = (struct dwarf_lines){
        .shared = shared ? dwarf_begin_elf(shared->elf, DWARF_C_READ, NULL) : NULL};
    /* Left to itself, libdw would open whatever path the file names. */
    if (!lines->shared && elf_image_section(image, ".gnu_debugaltlink").size)
        return;
    lines->dwarf = dwarf_begin_elf(image->elf, DWARF_C_READ, NULL);
    if (lines->dwarf && lines->shared)
        dwarf_setalt(lines->dwarf, lines->shared);
    if (lines->dwarf)
        index_units(lines);
}

void dwarf_lines_close(struct dwarf_lines *lines)
{
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    VECTOR_FREE(&lines->units);
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr_integrate(entry, name, &attribute));
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) == 0 ? value : 0;
}

static void add_function(struct search *search, Dwarf_Die *entry)
{
    if (search->count > 0) {
        struct source_frame *caller = &search->frames[search->count - 1];
        caller->file = search->files ? dwarf_filesrc(search->files,
                                                     number_of(entry, DW_AT_call_file), NULL, NULL)
                                     : NULL;
        caller->line = (uint32_t)number_of(entry, DW_AT_call_line);
    }
    const char *mangled = text_of(entry, DW_AT_linkage_name);
    search->frames[search->count++] =
        (struct source_frame){.function = mangled ? mangled : text_of(entry, DW_AT_name)};
}

/* Whether some child of the entry holds the address. */
static bool descend(struct search *search, Dwarf_Die *parent, int depth)
{
    Dwarf_Die entry;
    if (depth >= MAX_SCOPE_DEPTH || dwarf_child(parent, &entry) != 0)
        return false;
    do {
        int tag = dwarf_tag(&entry);
        bool is_function = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
        bool is_container =
            tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
        if ((is_function || tag == DW_TAG_lexical_block) &&
            dwarf_haspc(&entry, search->address) > 0) {
            if (is_function && search->count == MAX_INLINE_DEPTH)
                search->count--; /* keep the leaf end */
            if (is_function)
                add_function(search, &entry);
            descend(search, &entry, depth + 1);
            return true;
        }
        if (is_container && descend(search, &entry, depth + 1))
            return true;
    } while (dwarf_siblingof(&entry, &entry) == 0);
    return false;
}

static bool find_unit(const struct dwarf_lines *lines, uint64_t address, Dwarf_Die *unit)
{
    size_t rank = VECTOR_RANK(&lines->units, address);
    return rank && address < lines->units.items[rank - 1].end &&
           dwarf_offdie(lines->dwarf, lines->units.items[rank - 1].offset, unit);
}

static void add_line(Dwarf_Die *unit, uint64_t address, struct source_frame *frame)
{
    Dwarf_Line *line = dwarf_getsrc_die(unit, address);
    int number = 0;
    if (line && dwarf_lineno(line, &number) == 0) {
        frame->file = dwarf_linesrc(line, NULL, NULL);
        frame->line = (uint32_t)number;
    }
}

size_t dwarf_lines_find(const struct dwarf_lines *lines, uint64_t address,
                        struct source_frame frames[MAX_INLINE_DEPTH])
{
    Dwarf_Die unit;
    if (!find_unit(lines, address, &unit))
        return 0;
    struct search search = {.address = address, .frames = frames};
    if (dwarf_getsrcfiles(&unit, &search.files, NULL) != 0)
        search.files = NULL;
    if (!descend(&search, &unit, 0) || search.count == 0) /* assembly has lines, but no functions */
        frames[search.count++] = (struct source_frame){0};
    add_line(&unit, address, &frames[search.count - 1]);
    for (size_t i = 0; i < search.count; i++)
        frames[i].directory = text_of(&unit, DW_AT_comp_dir);
    return search.count;
}

struct source_frame dwarf_lines_find_line(const struct dwarf_lines *lines, uint64_t address,
                                          uint64_t function)
{
    struct source_frame frame = {0};
    Dwarf_Die unit;
    Dwarf_Addr row;
    if (find_unit(lines, address, &unit) &&
        dwarf_lineaddr(dwarf_getsrc_die(&unit, address), &row) == 0 && row >= function)
        add_line(&unit, address, &frame);
    return frame;
}
