/*
 * It is the first in the JIT's table of virtual functions. The third, getVersionIdentifier, does
 * nothing but copy a GUID to its second argument.
 */
#include "runtimes/coreclr/entries/jit_entry.h"

#include "runtimes/coreclr/entries/entry_names.h"

enum {
    LONGEST_COPY = 32,
    VERSION_SLOT = 2 * TABLE_WORD,
    OFFSET_TO_TOP = 2 * TABLE_WORD, /* before the table, as is the pointer to its type */
};

bool jit_is_in(const struct elf_image *file)
{
    return span_contains(elf_image_section(file, ".rodata").bytes, HELPER_PREFIX "UNDEF");
}

static bool copies_guid(const struct elf_image *file, const struct fde *function)
{
    if (!function || function->size > LONGEST_COPY)
        return false;
    struct span code = span_head(elf_image_from(file, function->start), function->size);
    bool is_arm64 = file->machine == EM_AARCH64;
    for (size_t at = 0; at < code.size; at += is_arm64 ? 4 : 1)
        if (is_arm64 ? span_uint(code, at, 4) == 0x3d800020               /* str q0, [x1] */
                     : (span_uint(code, at, 3) & 0xff00ff) == 0x05000f && /* load xmm0, [x] */
                           span_uint(code, at + 7, 3) == 0x06110f)        /* movups [rsi], xmm0 */
            return true;
    return false;
}

const struct fde *jit_entry_find(const struct code_file *jit)
{
    const struct fde *found = NULL;
    unsigned matches = 0;
    VECTOR_FOR_EACH (pointer, &jit->pointers.sorted) {
        uint64_t table = pointer->place - VERSION_SLOT, offset;
        if (copies_guid(jit->elf, functions_at(&jit->functions, pointer->target)) &&
            table_function(jit, table + TABLE_WORD) && !table_function(jit, table - TABLE_WORD) &&
            table_number(jit, table - OFFSET_TO_TOP, &offset) && !offset)
            found = matches++ ? NULL : table_function(jit, table);
    }
    return found;
}
