#include "symbols/kernel_names.h"

#include "native/kallsyms.h"
#include "process/procfs.h"

#include <fcntl.h>

void kernel_names_free(struct kernel_names *names)
{
    id_map_free(&names->locations);
}

uint32_t kernel_names_locate(struct kernel_names *names, struct symbol_context *context,
                             uint64_t address)
{
    uint32_t location = (uint32_t)id_map_get(&names->locations, address);
    if (location)
        return location;
    uint32_t mapping =
        frames_mapping(&context->frames, span_from("[kernel.kallsyms]"), span_from(""));
    location = frames_unnamed(&context->frames, mapping, span_from("kernel"), address);
    if (location)
        id_map_put(&names->locations, address, location);
    return location;
}

/* A named frame drops its address, which would give away where the kernel is loaded. */
static void resolve_location(struct profile *profile, const struct symbol_table *symbols,
                             uint32_t id)
{
    struct profile_location location = profile_location(profile, id);
    const char *symbol = symbol_table_find(symbols, location.address);
    uint32_t name = profile_add_text(profile, symbol ? symbol : "");
    uint32_t function =
        profile_add_function(profile, (struct profile_function){.name = name, .system_name = name});
    if (function)
        profile_replace_location(
            profile, id,
            (struct profile_location){.mapping = location.mapping, .function = function});
}

void kernel_names_resolve(struct kernel_names *names, struct symbol_context *context)
{
    SCOPED_BUFFER(text);
    struct symbol_table symbols = {0};
    if (!names->locations.count)
        return;
    size_t position = 0;
    if (procfs_read(AT_FDCWD, "/proc/kallsyms", &text) &&
        kallsyms_read(buffer_span(&text), &symbols) && symbols.symbols.count) {
        for (uint64_t location; (location = id_map_next(&names->locations, &position));)
            resolve_location(context->frames.profile, &symbols, (uint32_t)location);
    } else {
        note(context->notes, "kernel frames have no names: /proc/kallsyms gives no addresses; set "
                             "kernel.kptr_restrict to 1 or 0, and run with CAP_SYSLOG");
    }
    symbol_table_free(&symbols);
}
