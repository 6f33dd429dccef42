/* An assembly that Mono compiled ahead of time, such as mscorlib.dll.so. */
#pragma once

#include "base/id_map.h"
#include "formats/assembly/metadata.h"
#include "formats/elf/elf_image.h"

struct mono_aot {
    struct span assembly_name; /* empty if the file's symbols were stripped */
    char mvid[GUID_SIZE];
    struct symbol_table symbols;
    struct id_map rows; /* by a method's address: its index, counted from 1 as MethodDefs are */
};

bool mono_aot_is_image(const struct elf_image *file);
/* It borrows from the file. False when out of memory. */
bool mono_aot_read(const struct elf_image *file, struct mono_aot *aot);
void mono_aot_free(struct mono_aot *aot);
/* The MethodDef that was compiled at an address; or 0. */
uint32_t mono_aot_token(const struct mono_aot *aot, const struct metadata *assembly,
                        uint64_t address);
/* As formats/assembly/spelling.h does. The code of a generic method is that shared by reference
 * types. */
bool mono_aot_spell(const struct metadata *assembly, uint32_t token, struct buffer *out);
