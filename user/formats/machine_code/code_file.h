/* A stripped file, with the lists that each search in it needs. */
#pragma once

#include "formats/elf/relocations.h"
#include "formats/machine_code/functions.h"

struct code_file {
    const struct elf_image *elf;
    struct elf_pointers pointers;
    struct functions functions;
};

/* False when out of memory, and then both lists are empty. */
bool code_file_open(struct code_file *file, const struct elf_image *elf);
void code_file_close(struct code_file *file);
