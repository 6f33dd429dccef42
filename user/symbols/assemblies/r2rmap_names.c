#include "symbols/assemblies/r2rmap_names.h"

#include "symbols/search/symbol_search.h"

static bool accept_map(struct span bytes, struct buffer *problem, void *context)
{
    struct image *image = context;
    if (r2rmap_read(bytes, &image->r2rmap, problem) &&
        r2rmap_matches(&image->r2rmap, &image->r2r, problem))
        return true;
    symbol_table_free(&image->r2rmap.methods);
    image->r2rmap = (struct r2rmap){0};
    return false;
}

static void search_map(struct image *image, const struct process *process,
                       struct symbol_context *context)
{
    SCOPED_BUFFER(version_1);
    SCOPED_BUFFER(version_0);
    struct span path = buffer_span(&image->path), file = span_basename(path);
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
    struct symbol_search search = {.root = process->root,
                                   .directory = span_directory(path),
                                   .file_name = buffer_span(&version_1),
                                   .store_key = reference.signature.size ? buffer_text(&key) : NULL,
                                   .accept = accept_map,
                                   .context = image};
    if (symbol_search_run(&search, context))
        return;
    search.file_name = buffer_span(&version_0);
    search.store_key = NULL;
    symbol_search_run(&search, context);
}

const char *r2rmap_names_find(struct image *image, uint32_t rva, const struct process *process,
                              struct symbol_context *context)
{
    if (!image->has_sought_r2rmap)
        search_map(image, process, context);
    image->has_sought_r2rmap = true;
    return symbol_table_find(&image->r2rmap.methods, rva);
}
