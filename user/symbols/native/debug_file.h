/* Finds the separate file that holds an ELF file's symbols and DWARF. */
#pragma once

#include "symbols/context.h"

/* A zeroed one is absent. */
struct debug_file {
    struct span bytes;
    int fd; /* open if there are bytes */
    struct elf_image elf;
};

struct debug_files {
    struct debug_file own;
    struct debug_file shared; /* DWARF that several have in common; .gnu_debugaltlink names it */
};

/* For an ELF file at a path in the finder's root. Returns whether it found either. */
bool debug_files_find(struct debug_files *files, struct span bytes, struct span path,
                      struct finder *finder);
void debug_files_close(struct debug_files *files);
