/* The tables that NativeAOT puts in an executable or a library, stripped or not. */
#pragma once

#include "base/id_map.h"
#include "formats/elf/elf_image.h"

enum aot_table {
    AOT_TYPE_MAP,
    AOT_INVOKE_MAP,
    AOT_REFERENCES,
    AOT_METADATA,
    AOT_STACK_TRACE_MAP,
    AOT_TABLE_COUNT,
};

/* Borrows the file. */
struct aot_image {
    const struct elf_image *file;
    unsigned format;    /* its header's major version: 9 in .NET 8, 26 in .NET 11 */
    unsigned kind_bits; /* of a handle to a metadata record */
    struct elf_section tables[AOT_TABLE_COUNT];
    struct id_map types; /* by a MethodTable's address: its definition's token */
};

/* NULL, or why its tables cannot be read. Either way it must be closed. */
const char *aot_image_open(struct aot_image *image, const struct elf_image *file);
void aot_image_close(struct aot_image *image);
/* The address that the other tables mean by an index; or 0. */
uint64_t aot_image_reference(const struct aot_image *image, uint32_t index);
/* Whether it has a table of methods, which StackTraceSupport=false leaves empty. */
bool aot_image_names_methods(const struct aot_image *image);
