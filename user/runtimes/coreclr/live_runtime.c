#include "runtimes/coreclr/live_runtime.h"

#include "runtimes/coreclr/async/async.h"
#include "runtimes/coreclr/clr_heap.h"
#include "runtimes/coreclr/coreclr.h"
#include "runtimes/gc/gc_heap.h"

enum {
    MAX_DYNAMIC_METADATA_SIZE = 64 << 20,
    MAX_SECTIONS = 16 * 1024,
};

void live_runtime_free(void *state)
{
    struct live_runtime *runtime = state;
    VECTOR_FREE(&runtime->sections);
    id_map_free(&runtime->locked_types.by_lock);
    id_map_free(&runtime->loose_stubs);
    id_map_free(&runtime->named_types);
    intern_free(&runtime->type_names);
    buffer_free(&runtime->compiled.name);
    async_reader_free(runtime->async);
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
        !remote_add_bytes(&runtime->clr.memory, data, size, &bytes))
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

static const struct metadata *find_metadata(void *context, uint64_t module, uint32_t token)
{
    struct live_runtime *runtime = context;
    struct image *known;
    if (loaded_images_recall(runtime->loaded, module, &known) && known &&
        (!token || metadata_has(&known->metadata, token)))
        return &known->metadata;
    struct loaded_image found = find_image(runtime, module);
    if (!found.image)
        return NULL;
    loaded_images_remember(runtime->loaded, module, found);
    return &found.image->metadata;
}

struct live_runtime *live_runtime_open(struct process_names *names)
{
    struct live_runtime *runtime = process_names_state(names);
    for (size_t position = 0; runtime && !runtime->is_open;) {
        struct mapped_module file = process_next_module(names->process, coreclr_is_in, &position);
        if (!file.module)
            return NULL;
        runtime->loaded = &names->loaded;
        runtime->clr = (struct clr){.memory = remote_memory_of(names->process),
                                    .find_metadata = find_metadata,
                                    .context = runtime};
        names->problem = clr_open(&runtime->clr, &file.module->elf, file.bias);
        runtime->is_open = !names->problem;
    }
    return runtime;
}

struct clr_section live_runtime_section(struct live_runtime *runtime, uint64_t address)
{
    size_t rank = VECTOR_RANK(&runtime->sections, address);
    if (rank && address < runtime->sections.items[rank - 1].end)
        return runtime->sections.items[rank - 1];
    struct clr_section section = clr_find_section(&runtime->clr, address);
    if (section.kind != SECTION_NONE && !section.is_collectible &&
        runtime->sections.count < MAX_SECTIONS && VECTOR_PUSH(&runtime->sections, section))
        VECTOR_SORT(&runtime->sections, compare_first_u64);
    return section;
}

const struct live_gc *live_runtime_gc(struct live_runtime *runtime)
{
    if (!runtime->has_gc)
        runtime->has_gc = clr_find_gc(&runtime->clr, &runtime->gc);
    return runtime->has_gc ? &runtime->gc : NULL;
}

static void find_heaps(const struct module *module, void *heaps)
{
    struct code_file file;
    code_file_open(&file, &module->elf);
    gc_heaps_find_variables(&file, heaps);
    code_file_close(&file);
}

bool coreclr_find_gc_variables(const struct process *process, struct live_gc *live)
{
    static const struct module_data_kind kind = {sizeof(struct gc_heaps), find_heaps, NULL};
    struct mapped_module gc = process_next_module(process, coreclr_is_standalone_gc, &(size_t){0});
    if (!gc.module)
        gc = process_next_module(process, coreclr_is_in, &(size_t){0});
    const struct gc_heaps *heaps = gc.module ? module_data(gc.module, &kind) : NULL;
    return heaps && live_gc_set_variables(live, heaps, gc.bias);
}
