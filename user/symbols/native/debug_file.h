/* Finds the separate file that holds an ELF file's symbols and DWARF. */
#pragma once

#include "symbols/context.h"

/* A zeroed one is absent. */
struct debug_file {
    struct span bytes;
    int fd; /* open if there are bytes */
    struct elf_image elf;
};

/* `path` is the image's, within `root`. */
bool debug_file_find(struct debug_file *file, const struct elf_image *image, struct span path,
                     int root, struct symbol_context *context);
/* The file of DWARF that several debug files share, which .gnu_debugaltlink names. */
bool debug_file_find_shared(struct debug_file *file, const struct elf_image *image, int root,
                            struct symbol_context *context);
void debug_file_close(struct debug_file *file);
