/* Names the two functions of a stripped Mono that all collecting and all compiling happen under. */
#pragma once

#include "formats/elf/elf_image.h"

/* Adds "runtime: GC" and "runtime: JIT". False when out of memory. */
bool mono_functions_add(const struct elf_image *runtime, struct symbol_table *table);
