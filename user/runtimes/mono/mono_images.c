/* Names frames in Mono's AOT images, from their symbols and the assemblies that they came from. */
#include "runtimes/mono/mono.h"
#include "runtimes/mono/mono_aot.h"

struct mono_image {
    struct mono_aot aot;
    bool is_read;
    uint64_t assembly; /* its image's id; or 0 */
    int searched_pid;  /* the last process that was searched for it */
    uint32_t space;
};

static void open_image(const struct module *module, void *zeroed)
{
    struct mono_image *image = zeroed;
    image->is_read = mono_aot_read(&module->elf, &image->aot) && image->aot.assembly_name.size;
}

static void close_image(void *image)
{
    mono_aot_free(&((struct mono_image *)image)->aot);
}

static const struct image *find_assembly(struct mono_image *image, struct loaded_images *loaded,
                                         struct span path)
{
    uint64_t setbacks = loaded->process->setbacks;
    const struct image *assembly =
        loaded_images_find(loaded, span_without_suffix(path, ".so"), SPAN_OF(image->aot.mvid));
    image->assembly = assembly ? assembly->id : 0;
    if (loaded->process->setbacks != setbacks)
        return assembly;
    image->searched_pid = loaded->process->pid;
    if (!assembly)
        note(loaded->context->notes, NOTE_SYMBOL_NAMES,
             "frames in %.*s have their symbols' names: the assembly that it was compiled from "
             "is not next to it, and was not found in a running process",
             SPAN_ARGS(path));
    return assembly;
}

/* A symbol has underscores for all punctuation, so a method is spelled from its metadata. */
static frame_id locate(const struct mono_image *image, const struct image *assembly,
                       struct model *model, uint64_t address)
{
    SCOPED_BUFFER(file);
    SCOPED_BUFFER(name);
    const char *symbol = symbol_table_find(&image->aot.symbols, address);
    if (!symbol)
        return 0;
    buffer_printf(&file, "%.*s.dll", SPAN_ARGS(image->aot.assembly_name));
    if (span_starts_with(span_from(symbol), "plt_"))
        return frame_stub(model, "import thunk", buffer_span(&file));
    const struct metadata *metadata = assembly ? &assembly->metadata : NULL;
    uint32_t token = metadata ? mono_aot_token(&image->aot, metadata, address) : 0;
    if (token && mono_aot_spell(metadata, token, &name))
        return frame_managed(model, buffer_span(&name), buffer_span(&file));
    return frame_named(model, buffer_span(&file), span_from(symbol), span_from(symbol));
}

static frame_id locate_in_image(struct loaded_images *loaded, const struct mapping *mapping,
                                uint64_t address)
{
    static const struct module_data_kind kind = {sizeof(struct mono_image), open_image,
                                                 close_image};
    struct model *model = loaded->context->model;
    struct mono_image *image = module_data(mapping->module, &kind);
    frame_id frame = image ? model_recall(model, image->space, address) : 0;
    if (frame || !image || !image->is_read)
        return frame;
    const struct image *assembly = images_get(loaded->images, image->assembly);
    if (!assembly && (image->assembly || image->searched_pid != loaded->process->pid))
        assembly = find_assembly(image, loaded, mapping_path(mapping));
    frame = locate(image, assembly, model, address);
    if (assembly)
        model_remember(model, &image->space, address, frame);
    return frame;
}

const struct file_namer mono_image_namer = {.locate = locate_in_image};
