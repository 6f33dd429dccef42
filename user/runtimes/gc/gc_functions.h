/* Finds the functions of a stripped runtime that are sure to mean "collecting garbage". */
#pragma once

#include "formats/machine_code/code_file.h"

/* Adds each under the name "runtime: GC". False when out of memory. */
bool gc_functions_add(const struct elf_image *runtime, struct symbol_table *table);
/* The start of SyncBlockCache::GCWeakPtrScan, which is the runtime's part of each GC; or 0. */
uint64_t gc_functions_find_weak_scan(const struct code_file *runtime);
