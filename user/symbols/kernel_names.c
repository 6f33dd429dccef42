#include "symbols/kernel_names.h"

#include "native/kallsyms.h"
#include "process/procfs.h"

#include <fcntl.h>

void kernel_names_await(struct kernel_names *names)
{
    if (names->is_loading)
        pthread_join(names->loader, NULL);
    names->is_loading = false;
}

void kernel_names_free(struct kernel_names *names)
{
    kernel_names_await(names);
    symbol_table_free(&names->symbols);
    id_map_free(&names->locations);
}

static void *read_symbols(void *table)
{
    SCOPED_BUFFER(text);
    if (!procfs_read(AT_FDCWD, "/proc/kallsyms", &text) ||
        !kallsyms_read(buffer_span(&text), table))
        symbol_table_free(table);
    return NULL;
}

void kernel_names_preload(struct kernel_names *names)
{
    names->is_loading = pthread_create(&names->loader, NULL, read_symbols, &names->symbols) == 0;
    if (!names->is_loading)
        read_symbols(&names->symbols);
}

uint32_t kernel_names_locate(struct kernel_names *names, struct symbol_context *context,
                             uint64_t address)
{
    uint32_t location = (uint32_t)id_map_get(&names->locations, address);
    if (location)
        return location;
    if (!names->symbols.symbols.count)
        note(context->notes, "kernel frames have no names: /proc/kallsyms gives no addresses; set "
                             "kernel.kptr_restrict to 1 or 0, and run with CAP_SYSLOG");
    uint32_t mapping =
        frames_mapping(&context->frames, span_from("[kernel.kallsyms]"), span_from(""));
    const char *name = symbol_table_find(&names->symbols, address);
    location = name ? frames_named(&context->frames, mapping, span_from(name), span_from(name))
                    : frames_unnamed(&context->frames, mapping, span_from("kernel"), address);
    if (location)
        id_map_put(&names->locations, address, location);
    return location;
}
