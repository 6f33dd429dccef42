#include "symbols/image.h"

void images_free(struct images *images)
{
    size_t position = 0;
    for (struct image *image; (image = id_map_next_pointer(&images->by_module, &position));) {
        buffer_free(&image->path);
        symbol_table_free(&image->r2rmap.methods);
        free(image);
    }
    id_map_free(&images->by_module);
}

struct image *images_find(struct images *images, const struct mapping *mapping)
{
    const struct module *module = mapping->module;
    struct image *image = id_map_get_pointer(&images->by_module, module->id);
    if (image || !(image = calloc(1, sizeof(*image))))
        return image;
    if (!pe_open(module->bytes, false, &image->pe) ||
        !id_map_put_pointer(&images->by_module, module->id, image)) {
        free(image);
        return NULL;
    }
    buffer_add(&image->path, mapping_path(mapping));
    metadata_open(pe_metadata(&image->pe), &image->metadata);
    image->has_code = r2r_open(&image->pe, &image->r2r);
    return image;
}
