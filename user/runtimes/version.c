#include "runtimes/version.h"

#include "runtimes/coreclr/clr_layout.h"

enum {
    FIRST_DOTNET = 5,
};

enum runtime_kind runtime_kind_of(const struct elf_image *file)
{
    if (elf_image_section(file, "__managedcode").bytes.size)
        return RUNTIME_NATIVE_AOT;
    if (elf_image_export(file, "g_dacTable"))
        return RUNTIME_CORECLR;
    bool is_dotnet = elf_image_export(file, "coreclr_initialize");
    if (elf_image_export(file, "mono_get_root_domain"))
        return is_dotnet ? RUNTIME_MONO_VM : RUNTIME_MONO;
    return is_dotnet ? RUNTIME_CORECLR : RUNTIME_NONE; /* .NET Core 3.1 has no g_dacTable */
}

/* The runtime's own is a C string, and has three parts where an assembly's has four. */
struct span dotnet_version(const struct elf_image *file)
{
    struct cursor strings = cursor_over(elf_image_section(file, ".rodata").bytes);
    while (cursor_left(&strings)) {
        struct span text = cursor_string(&strings);
        struct cursor parts = cursor_over(text);
        if (cursor_peek(&parts) <= '0' || cursor_decimal(&parts) < FIRST_DOTNET ||
            !cursor_accept(&parts, ".0."))
            continue;
        cursor_decimal(&parts);
        if (!parts.failed && (!cursor_left(&parts) || cursor_accept(&parts, "-")))
            return text;
    }
    return span_from("");
}

/* .NET Core's files continue the numbers of .NET Framework. */
struct span old_coreclr_version(const struct elf_image *file)
{
    if (clr_major_version(file) == FIRST_DOTNET)
        return span_from("5.0");
    return span_from(span_contains(file->bytes, "@(#)Version 4.700.") ? "3.x" : "");
}
