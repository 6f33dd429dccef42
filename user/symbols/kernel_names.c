#include "symbols/kernel_names.h"

#include "base/clock.h"
#include "native/kallsyms.h"
#include "process/procfs.h"

#include <fcntl.h>

/* Modules and BPF programs come and go. */
#define SYMBOLS_LIFETIME (10 * SECOND)

void kernel_names_renew(struct kernel_names *names)
{
    id_map_free(&names->locations);
    VECTOR_FREE(&names->pending);
}

void kernel_names_free(struct kernel_names *names)
{
    kernel_names_renew(names);
    symbol_table_free(&names->symbols);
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
    if (!location || !VECTOR_RESERVE(&names->pending, 1) ||
        !id_map_put(&names->locations, address, location))
        return 0;
    names->pending.items[names->pending.count++] = location;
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

static bool needs_reading(const struct kernel_names *names, const struct profile *profile)
{
    if (!names->read_at || clock_now() - names->read_at < SYMBOLS_LIFETIME)
        return !names->read_at;
    VECTOR_FOR_EACH (id, &names->pending) {
        uint64_t address = profile_location(profile, *id).address;
        if (address < names->core_start || address >= names->core_end)
            return true;
    }
    return false;
}

static void read_symbols(struct kernel_names *names)
{
    SCOPED_BUFFER(text);
    symbol_table_free(&names->symbols);
    if (!procfs_read(AT_FDCWD, "/proc/kallsyms", &text) ||
        !kallsyms_read(buffer_span(&text), &names->symbols))
        symbol_table_free(&names->symbols);
    names->core_start = kallsyms_find(buffer_span(&text), "_stext");
    names->core_end = kallsyms_find(buffer_span(&text), "_etext");
    names->read_at = clock_now();
}

void kernel_names_resolve(struct kernel_names *names, struct symbol_context *context)
{
    if (!names->pending.count)
        return;
    if (needs_reading(names, context->frames.profile))
        read_symbols(names);
    if (!names->symbols.symbols.count)
        note(context->notes, "kernel frames have no names: /proc/kallsyms gives no addresses; set "
                             "kernel.kptr_restrict to 1 or 0, and run with CAP_SYSLOG");
    VECTOR_FOR_EACH (id, &names->pending)
        resolve_location(context->frames.profile, &names->symbols, *id);
    VECTOR_FREE(&names->pending);
}
