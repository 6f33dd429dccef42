/* Adds rows for the functions that .eh_frame leaves out, as it does nearly all of musl's. */
#pragma once

#include "formats/elf/unwind_table.h"

enum {
    MAX_DERIVED_CODE = 1 << 20, /* musl has 0.4 MiB; V8, with conventions of its own, has more */
};

/*
 * Derives them from the code, for the parts of .text that the table has no entry for. False, with
 * the table unchanged, when out of memory or if there are more than max_size bytes of such code.
 */
bool unwind_table_derive(const struct elf_image *image, uint32_t max_size,
                         struct unwind_table *table);
