/* The function through which the runtime has every method compiled: CILJit::compileMethod. */
#pragma once

#include "runtimes/coreclr/entries/table_file.h"

#define JIT_LIBRARY "libclrjit.so"

/* Whether a file of the runtime holds the JIT: it is that library, or a single-file host. */
bool jit_is_in(const struct elf_image *file);
/* NULL unless exactly one function fits. */
const struct fde *jit_entry_find(const struct code_file *jit);
