/* The functions of the runtime that compiled code calls: to allocate, throw, cast and so on. */
#pragma once

#include "runtimes/coreclr/entries/entry_names.h"
#include "runtimes/coreclr/entries/table_file.h"

/* The names are in the JIT's file, which may be the same. `string_allocator` is fcalls_add's. */
void jit_helpers_add(const struct code_file *runtime, const struct code_file *jit,
                     struct entry_name string_allocator, struct entry_names *names);
