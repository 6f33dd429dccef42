#include "symbols/assemblies/r2rmap_names.h"

struct found_map {
    const struct r2r *code;
    struct r2rmap map;
};

static bool accept_map(struct span bytes, struct buffer *problem, void *context)
{
    struct found_map *found = context;
    if (r2rmap_read(bytes, &found->map, problem) &&
        r2rmap_matches(&found->map, found->code, problem))
        return true;
    symbol_table_free(&found->map.methods);
    found->map = (struct r2rmap){0};
    return false;
}

static bool find_map(const void *owner, struct span path, struct finder *finder, void *zeroed)
{
    const struct image *image = owner;
    ((struct found_map *)zeroed)->code = &image->r2r;
    SCOPED_BUFFER(version_1);
    SCOPED_BUFFER(version_0);
    struct span file = span_basename(path);
    struct span stem = span_head(file, span_find_last(file, '.'));
    struct r2r_map_reference reference = r2r_map_reference(&image->r2r);
    buffer_add(&version_1, reference.file_name);
    if (!span_ends_with(buffer_span(&version_1), ".r2rmap")) {
        buffer_truncate(&version_1, 0);
        buffer_printf(&version_1, "%.*s.ni.r2rmap", SPAN_ARGS(stem));
    }
    buffer_printf(&version_0, "%.*s.ni.{", SPAN_ARGS(stem));
    struct span mvids = r2r_section(&image->r2r, image->r2r.core_header, R2R_MANIFEST_MVIDS);
    if (r2r_component_count(&image->r2r) > 1)
        buffer_add_text(&version_0, "composite");
    else
        guid_add(&version_0, image->r2r.is_composite ? mvids : metadata_mvid(&image->metadata),
                 "-");
    buffer_add_text(&version_0, "}.map");

    SCOPED_BUFFER(key);
    buffer_add_text(&key, "r2rmap-v1-");
    buffer_add_hex(&key, reference.signature);
    struct symbol_search search = {.directory = span_directory(path),
                                   .file_name = buffer_span(&version_1),
                                   .store_key = reference.signature.size ? buffer_text(&key) : NULL,
                                   .accept = accept_map,
                                   .context = zeroed};
    if (symbol_search_run(&search, finder))
        return true;
    search.file_name = buffer_span(&version_0);
    search.store_key = NULL;
    return symbol_search_run(&search, finder);
}

static void drop_map(void *result)
{
    symbol_table_free(&((struct found_map *)result)->map.methods);
}

static frame_id locate(struct model *model, const struct image *image, uint64_t rva)
{
    SCOPED_BUFFER(file);
    const char *name = symbol_table_find(&image->r2rmap.methods, rva);
    image_add_file_name(image, &file);
    return name ? frame_managed(model, span_from(name), buffer_span(&file)) : 0;
}

static void take_map(void *owner, void *result, struct symbol_context *context)
{
    struct image *image = owner;
    if (result)
        image->r2rmap = ((struct found_map *)result)->map;
    if (lookup_is_pending(&image->r2rmap_lookup))
        return;
    VECTOR_FOR_EACH (late, &image->late_names.all) {
        frame_id named = locate(context->model, image, late->key);
        if (named)
            model_name_frame(context->model, late->frame, named);
    }
    late_frames_release(&image->late_names, context->model);
}

frame_id r2rmap_names_locate(struct loaded_images *loaded, struct image *image, uint32_t rva)
{
    static const struct lookup_kind kind = {sizeof(struct found_map), find_map, drop_map, take_map,
                                            image_hold};
    loaded_images_offer(loaded, image, &image->r2rmap_lookup, &kind);
    return locate(loaded->context->model, image, rva);
}

frame_id r2rmap_names_await(struct model *model, struct image *image, uint32_t rva,
                            frame_id meanwhile)
{
    return late_frames_add(&image->late_names, model, meanwhile, rva);
}
