/* A stripped file of the runtime, opened for reading its tables of names and functions. */
#pragma once

#include "formats/elf/relocations.h"
#include "formats/machine_code/functions.h"

enum {
    TABLE_WORD = sizeof(uint64_t),
};

struct table_file {
    const struct elf_image *elf;
    struct elf_pointers pointers;
    struct functions functions;
};

/* False when out of memory. Close it either way. */
bool table_file_open(struct table_file *file, const struct elf_image *elf);
void table_file_close(struct table_file *file);

/* These read the word at a place. */

/* NULL unless it points to a function's start. */
const struct fde *table_function(const struct table_file *file, uint64_t place);
/* Empty unless it points to an identifier, which may have dots. */
struct span table_name(const struct table_file *file, uint64_t place);
/* False if it is a pointer, or is not in the file. */
bool table_number(const struct table_file *file, uint64_t place, uint64_t *number);
/* The first place that points to this name; or 0. */
uint64_t table_find_name(const struct table_file *file, const char *name);
