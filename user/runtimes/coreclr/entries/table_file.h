/* Reads the tables of names and functions in a stripped file of the runtime. */
#pragma once

#include "formats/machine_code/code_file.h"

enum {
    TABLE_WORD = sizeof(uint64_t),
};

/* These read the word at a place. */

/* NULL unless it points to a function's start. */
const struct fde *table_function(const struct code_file *file, uint64_t place);
/* Empty unless it points to an identifier, which may have dots. */
struct span table_name(const struct code_file *file, uint64_t place);
/* False if it is a pointer, or is not in the file. */
bool table_number(const struct code_file *file, uint64_t place, uint64_t *number);
/* The first place that points to this name; or 0. */
uint64_t table_find_name(const struct code_file *file, const char *name);
