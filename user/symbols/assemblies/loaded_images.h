/* Finds the images that one process has loaded, whether from a file, a bundle or bytes. */
#pragma once

#include "symbols/assemblies/image.h"

/* A zeroed one with the first three fields set is ready. */
struct loaded_images {
    struct images *images;
    struct symbol_context *context;
    struct process *process;
    struct address_space mappings; /* all of them, as last read */
    /* Of code whose PDB is at hand. */
    struct line_count {
        uint64_t sought, found;
    } jitted_lines, precompiled_lines;
};

/* An image, and how to tell that it is still the one at an address. */
struct loaded_image {
    struct image *image; /* NULL if none was found */
    uint64_t mvid_address;
};

void loaded_images_free(struct loaded_images *loaded);
/* The image around an address, confirmed against the process's memory. */
struct loaded_image loaded_images_at(struct loaded_images *loaded, uint64_t address);
bool loaded_image_is_current(const struct loaded_images *loaded, struct loaded_image found);
/* A copy of the precompiled image whose base this is; or NULL. */
struct image *loaded_images_copy(struct loaded_images *loaded, uint64_t base);
/* The assembly that is loaded under the same file name, or else lies at the path; or NULL. */
struct image *loaded_images_find(struct loaded_images *loaded, struct span path, struct span mvid);
/* Another assembly that an image refers to; or NULL. An empty mvid accepts any build. */
struct image *loaded_images_named(struct loaded_images *loaded, const struct image *referrer,
                                  struct span name, struct span mvid);
