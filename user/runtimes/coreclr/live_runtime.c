#include "runtimes/coreclr/live_runtime.h"

enum {
    MAX_DYNAMIC_METADATA_SIZE = 64 << 20,
};

void live_runtime_free(struct live_runtime *runtime)
{
    size_t position = 0;
    for (struct loaded_image *module; (module = id_map_next_pointer(&runtime->modules, &position));)
        free(module);
    id_map_free(&runtime->modules);
    VECTOR_FREE(&runtime->sections);
}

static bool read_memory(void *context, uint64_t address, void *to, size_t size)
{
    const struct live_runtime *runtime = context;
    return process_read(runtime->loaded->process, address, to, size);
}

/* For a debugger's sake, the runtime saves a Reflection.Emit module's metadata as each type is
 * made. */
static struct loaded_image copy_dynamic_metadata(struct live_runtime *runtime, uint64_t saved)
{
    SCOPED_BUFFER(bytes);
    size_t size = clr_uint(&runtime->clr, saved, 4);
    uint64_t data = runtime->clr.layout.has_metadata_buffer ? clr_pointer(&runtime->clr, saved + 16)
                                                            : saved + 4;
    if (size > MAX_DYNAMIC_METADATA_SIZE ||
        clr_uint(&runtime->clr, data, 4) != METADATA_SIGNATURE ||
        !clr_add_bytes(&runtime->clr, data, size, &bytes))
        return (struct loaded_image){0};
    struct image *image = images_from_copy(runtime->loaded->images, &bytes, false);
    struct span mvid = image ? metadata_mvid(&image->metadata) : span_from("");
    return mvid.size ? (struct loaded_image){image, data + (uint64_t)(mvid.data - image->copy.data)}
                     : (struct loaded_image){0};
}

static struct loaded_image find_image(struct live_runtime *runtime, uint64_t module)
{
    const struct clr *clr = &runtime->clr;
    uint64_t anchor = clr_pointer(clr, module + clr->layout.module.anchor);
    uint64_t saved = clr->layout.module.dynamic_metadata
                         ? clr_pointer(clr, module + clr->layout.module.dynamic_metadata)
                         : 0;
    struct loaded_image found =
        saved ? copy_dynamic_metadata(runtime, saved) : (struct loaded_image){0};
    return found.image || !anchor ? found : loaded_images_at(runtime->loaded, anchor);
}

/* An unloaded module's address is used again, so what is remembered is checked each time. */
static const struct metadata *find_metadata(void *context, uint64_t module, uint32_t token)
{
    struct live_runtime *runtime = context;
    struct loaded_image *known = id_map_get_pointer(&runtime->modules, module);
    if (known && loaded_image_is_current(runtime->loaded, *known) &&
        (!token || metadata_has(&known->image->metadata, token)))
        return &known->image->metadata;
    struct loaded_image found = find_image(runtime, module);
    if (!found.image)
        return NULL;
    if (!known)
        known = id_map_put_new(&runtime->modules, module, sizeof(*known));
    if (known)
        *known = found;
    return &found.image->metadata;
}

bool live_runtime_open(struct live_runtime *runtime)
{
    if (runtime->is_open)
        return true;
    VECTOR_FOR_EACH (mapping, &runtime->loaded->process->code.mappings) {
        uint64_t bias;

        if (!mapping_elf_bias(mapping, &bias) || mapping->module->runtime != RUNTIME_CORECLR)
            continue;
        runtime->clr =
            (struct clr){.read = read_memory, .find_metadata = find_metadata, .context = runtime};
        runtime->problem = clr_open(&runtime->clr, &mapping->module->elf, bias);
        runtime->is_open = !runtime->problem;
        if (runtime->is_open)
            break;
    }
    return runtime->is_open;
}

struct clr_section live_runtime_section(struct live_runtime *runtime, uint64_t address)
{
    size_t rank = VECTOR_RANK(&runtime->sections, address);
    if (rank && address < runtime->sections.items[rank - 1].end)
        return runtime->sections.items[rank - 1];
    struct clr_section section = clr_find_section(&runtime->clr, address);
    if (section.kind != SECTION_NONE && !section.is_collectible &&
        VECTOR_PUSH(&runtime->sections, section))
        VECTOR_SORT(&runtime->sections, compare_first_u64);
    return section;
}

static bool read_process(void *process, uint64_t address, void *to, size_t size)
{
    return process_read(process, address, to, size);
}

struct clr live_runtime_memory(struct process *process)
{
    return (struct clr){.read = read_process, .context = process};
}
