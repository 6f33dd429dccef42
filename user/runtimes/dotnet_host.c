#include "runtimes/dotnet_host.h"

#include "base/cursor.h"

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

struct span assembly_name(struct span path)
{
    bool is_assembly = span_ends_with(path, ".dll") || span_ends_with(path, ".exe");
    return span_basename(span_head(path, is_assembly ? path.size - strlen(".dll") : 0));
}

struct span dotnet_application_name(struct span arguments)
{
    struct cursor cursor = cursor_over(arguments);
    cursor_until(&cursor, '\0');
    while (cursor_left(&cursor)) {
        struct span argument = cursor_until(&cursor, '\0');
        if (span_starts_with(argument, "--")) /* each of the host's options takes a value */
            cursor_until(&cursor, '\0');
        else if (!span_is(argument, "exec"))
            return assembly_name(argument);
    }
    return span_from("");
}
