/* Names the functions through which managed code enters a stripped runtime, and its JIT. */
#pragma once

#include "formats/elf/elf_image.h"

/* These return false when out of memory. `jit` is the library next to the runtime's; or NULL. */
bool entry_points_add(const struct elf_image *runtime, const struct elf_image *jit,
                      struct symbol_table *symbols);
bool entry_points_add_jit(const struct elf_image *jit, struct symbol_table *symbols);
