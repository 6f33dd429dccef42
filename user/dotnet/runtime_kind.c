#include "dotnet/runtime_kind.h"

enum runtime_kind runtime_kind_of(const struct elf_image *file)
{
    if (elf_image_section(file, "__managedcode").bytes.size)
        return RUNTIME_NATIVE_AOT;
    if (elf_image_export(file, "g_dacTable"))
        return RUNTIME_CORECLR;
    if (!elf_image_export(file, "mono_get_root_domain"))
        return RUNTIME_NONE;
    return elf_image_export(file, "coreclr_initialize") ? RUNTIME_MONO_VM : RUNTIME_MONO;
}
