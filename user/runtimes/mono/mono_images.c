#include "runtimes/mono/mono_images.h"

#include "runtimes/mono/mono_aot.h"

struct mono_image {
    struct mono_aot aot;
    struct image *assembly;  /* or NULL */
    int searched_pid;        /* the last process that was searched for it */
    struct id_map locations; /* by address */
};

static void free_image(struct mono_image *image)
{
    mono_aot_free(&image->aot);
    id_map_free(&image->locations);
    free(image);
}

void mono_images_free(struct mono_images *images)
{
    size_t position = 0;
    for (struct mono_image *image; (image = id_map_next_pointer(&images->by_module, &position));)
        free_image(image);
    id_map_free(&images->by_module);
}

static struct mono_image *find_image(struct mono_images *images, const struct module *module)
{
    struct mono_image *image = id_map_get_pointer(&images->by_module, module->id);
    if (image || !(image = calloc(1, sizeof(*image))))
        return image;
    if (mono_aot_read(&module->elf, &image->aot) &&
        id_map_put_pointer(&images->by_module, module->id, image))
        return image;
    free_image(image);
    return NULL;
}

static void find_assembly(struct mono_image *image, struct loaded_images *loaded, struct span path)
{
    image->searched_pid = loaded->process->pid;
    image->assembly =
        loaded_images_find(loaded, span_without_suffix(path, ".so"), SPAN_OF(image->aot.mvid));
    if (!image->assembly)
        note(loaded->context->notes, NOTE_SYMBOL_NAMES,
             "frames in %.*s have their symbols' names: the assembly that it was compiled from "
             "is not beside it, and was not found in a running process",
             SPAN_ARGS(path));
}

/* A symbol has underscores for all punctuation, so a method is spelled from its metadata. */
static uint32_t locate(const struct mono_image *image, struct frames *frames, uint64_t address)
{
    SCOPED_BUFFER(file);
    SCOPED_BUFFER(name);
    const char *symbol = symbol_table_find(&image->aot.symbols, address);
    if (!symbol)
        return 0;
    buffer_printf(&file, "%.*s.dll", SPAN_ARGS(image->aot.assembly_name));
    if (span_starts_with(span_from(symbol), "plt_"))
        return frames_stub(frames, "import thunk", buffer_span(&file));
    const struct metadata *metadata = image->assembly ? &image->assembly->metadata : NULL;
    uint32_t token = metadata ? mono_aot_token(&image->aot, metadata, address) : 0;
    if (token && mono_aot_spell(metadata, token, &name))
        return frames_managed(frames, buffer_span(&name), buffer_span(&file));
    return frames_named(frames, frames_mapping(frames, buffer_span(&file), span_from("")),
                        span_from(symbol), span_from(symbol));
}

uint32_t mono_images_locate(struct mono_images *images, struct loaded_images *loaded,
                            const struct mapping *mapping, uint64_t address)
{
    struct mono_image *image = find_image(images, mapping->module);
    uint32_t location = image ? (uint32_t)id_map_get(&image->locations, address) : 0;
    if (location || !image || !image->aot.assembly_name.size)
        return location;
    if (!image->assembly && image->searched_pid != loaded->process->pid)
        find_assembly(image, loaded, mapping_path(mapping));
    location = locate(image, &loaded->context->frames, address);
    if (location && image->assembly)
        id_map_put(&image->locations, address, location);
    return location;
}
