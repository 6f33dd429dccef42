/* Source lines and inlined functions from DWARF, through libdw. */
#pragma once

#include "formats/elf/elf_image.h"

#include <elfutils/libdw.h>

enum {
    MAX_INLINE_DEPTH = 32,
};

struct dwarf_unit {
    uint64_t start, end, offset;
};

/* Borrows its images. A zeroed one knows no lines. */
struct dwarf_lines {
    Dwarf *dwarf, *shared;
    VECTOR(struct dwarf_unit) units;
};

/* The texts live as long as the dwarf_lines. Any may be NULL. */
struct source_frame {
    const char *function, *file, *directory;
    uint32_t line;
};

/* `shared` is the file that .gnu_debugaltlink names, if the image has that; otherwise NULL. */
void dwarf_lines_open(struct dwarf_lines *lines, const struct elf_image *image,
                      const struct elf_image *shared);
void dwarf_lines_close(struct dwarf_lines *lines);
/* The function at an address, then those inlined in it, outermost first. Returns their count. */
size_t dwarf_lines_find(const struct dwarf_lines *lines, uint64_t address,
                        struct source_frame frames[MAX_INLINE_DEPTH]);
/* Only the line, which is much faster in a large unit. One from before `function` is ignored. */
struct source_frame dwarf_lines_find_line(const struct dwarf_lines *lines, uint64_t address,
                                          uint64_t function);
