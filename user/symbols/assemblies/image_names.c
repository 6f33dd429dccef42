#include "symbols/assemblies/image_names.h"

#include "formats/assembly/il_map.h"
#include "formats/csharp/method_name.h"
#include "symbols/assemblies/r2rmap_names.h"
#include "symbols/assemblies/source_lines.h"

struct assembly_search {
    struct loaded_images *loaded;
    const struct image *referrer;
    struct buffer missing;
};

static const struct metadata *find_assembly(void *context, struct span name, struct span mvid)
{
    struct assembly_search *search = context;
    struct image *image = loaded_images_named(search->loaded, search->referrer, name, mvid);
    if (!image && !search->missing.size)
        buffer_add(&search->missing, name);
    return image ? &image->metadata : NULL;
}

static void note_unnamed(const struct assembly_search *search)
{
    SCOPED_BUFFER(name);
    image_add_file_name(search->referrer, &name);
    const char *label = buffer_text(search->referrer->path.size ? &search->referrer->path : &name);
    struct notes *notes = search->loaded->context->notes;
    if (search->missing.size)
        note(notes, NOTE_IMAGE_UNNAMED,
             "some methods of %s have no names: the build of %s.dll that it was compiled with is "
             "not next to it; put its r2rmap on --symbol-path",
             label, buffer_text(&search->missing));
    else
        note(notes, NOTE_IMAGE_UNNAMED,
             "some methods of %s have no names: its tables are cut or corrupt; put its r2rmap on "
             "--symbol-path",
             label);
}

static frame_id locate_method(struct loaded_images *loaded, struct image *image,
                              const struct r2r_method *method, struct buffer *name, uint32_t rva)
{
    SCOPED_BUFFER(file);
    struct model *model = loaded->context->model;
    struct image *definer = method->metadata ? image_of(method->metadata) : NULL;
    image_add_file_name(definer ? definer : image, &file);
    if (method->is_resumption_stub)
        return frame_stub(model, "IL_STUB_AsyncResume", buffer_span(&file));
    bool is_async = metadata_is_runtime_async(method->metadata, method->token);
    bool is_starter = is_async && !method->is_async_variant; /* made of other IL than the PDB's */
    buffer_add_text(name, is_async && !is_starter ? ASYNC_MARK : "");
    frame_id frame = frame_managed(model, buffer_span(name), buffer_span(&file));
    struct il_place place = {.token = method->token};
    if (!definer || is_starter || !source_lines_available(loaded, definer))
        return frame;
    loaded->precompiled_lines.sought += definer->pdb_bytes.size > 0;
    bool is_lead_in;
    return il_map_find_precompiled(&image->r2r, method->entry, rva, &place.offset, &is_lead_in)
               ? source_lines_locate_code(model, frame, definer, place, is_lead_in,
                                          &loaded->precompiled_lines)
               : frame;
}

static frame_id locate_by_tables(struct loaded_images *loaded, struct image *image, uint32_t rva)
{
    SCOPED_BUFFER(name);
    uint32_t function;
    if (r2r_is_call_thunk(&image->r2r, rva)) {
        image_add_file_name(image, &name);
        return frame_stub(loaded->context->model, "import thunk", buffer_span(&name));
    }
    if (!image->has_read_methods)
        r2r_methods_read(&image->r2r, &image->metadata, &image->methods);
    image->has_read_methods = true;

    struct assembly_search search = {loaded, image, {0}};
    struct r2r_method method;
    uint64_t setbacks = loaded->process->setbacks;
    bool is_function = r2r_find_function(&image->r2r, rva, &function);
    bool is_named =
        is_function && r2r_methods_find_entry(&image->methods, function, &method.entry) &&
        r2r_methods_spell(&image->methods, (struct assembly_finder){find_assembly, &search},
                          &method, &name);
    if (!is_named && loaded->process->setbacks == setbacks &&
        (is_function || image->methods.is_damaged))
        note_unnamed(&search);
    buffer_free(&search.missing);
    return is_named ? locate_method(loaded, image, &method, &name, rva) : 0;
}

frame_id image_names_locate(struct loaded_images *loaded, struct image *image, uint32_t rva,
                            struct frame_query *query)
{
    struct symbol_context *context = loaded->context;
    /* The frames are shared, and this process may have a PDB that the first had not. */
    if (image->pdb_lookup.places.count)
        source_lines_available(loaded, image);
    frame_id frame = model_recall(context->model, image->space, rva);
    if (frame)
        return frame;
    if (uses_source(context, SOURCE_IMAGE))
        frame = locate_by_tables(loaded, image, rva);
    if (!frame && uses_source(context, SOURCE_R2RMAP))
        frame = r2rmap_names_locate(loaded, image, rva);
    if (!frame && lookup_is_pending(&image->r2rmap_lookup)) {
        query->awaits_map = image;
        query->rva = rva;
    }
    model_remember(context->model, &image->space, rva, frame);
    return frame;
}
