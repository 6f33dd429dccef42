#include "symbols/kernel_names.h"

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
    struct span name = context->name_in_kernel(context->kernel, address);
    /* A named frame drops its address, which would give away where the kernel is loaded. */
    location = name.size ? frames_named(&context->frames, mapping, name, name)
                         : frames_unnamed(&context->frames, mapping, span_from("kernel"), address);
    if (location)
        id_map_put(&names->locations, address, location);
    return location;
}
