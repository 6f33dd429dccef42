/* Finds the images that one process has loaded, whether from a file, a bundle or bytes. */
#pragma once

#include "symbols/assemblies/image.h"

struct loaded_images {
    struct images *images;
    struct symbol_context *context;
    struct process *process;
    struct address_space mappings; /* all of them, as last read */
    struct id_map remembered;
    struct id_map offered; /* the generation of each loaded_images_offer */
    /* Of code whose PDB is at hand. */
    struct line_count {
        uint64_t sought, found;
    } jitted_lines, precompiled_lines;
};

/* An image, and how to tell that it is still the one at an address. */
struct loaded_image {
    struct image *image;   /* NULL if none was found */
    uint64_t mvid_address; /* 0 for one that is never unloaded */
};

void loaded_images_init(struct loaded_images *loaded, struct images *images,
                        struct symbol_context *context, struct process *process);
void loaded_images_free(struct loaded_images *loaded);
/* Starts to copy the assemblies that it has mapped from remote file systems. */
void loaded_images_prefetch(struct loaded_images *loaded);
/* Has one of an image's lookups search where this process has the image, unless it has. */
void loaded_images_offer(struct loaded_images *loaded, struct image *image, struct lookup *lookup,
                         const struct lookup_kind *kind);
/* The image around an address, confirmed against the process's memory. */
struct loaded_image loaded_images_at(struct loaded_images *loaded, uint64_t address);
/* Under a key of the caller's, such as the address of the runtime's record. `found` may be zeroed.
 */
void loaded_images_remember(struct loaded_images *loaded, uint64_t key, struct loaded_image found);
/* False unless what was remembered is still true: an unloaded image's addresses are used again. */
bool loaded_images_recall(struct loaded_images *loaded, uint64_t key, struct image **image);
/* A copy of the precompiled image whose base this is; or NULL. */
struct image *loaded_images_copy(struct loaded_images *loaded, uint64_t base);
/* The assembly that is loaded under the same file name, or else lies at the path; or NULL. */
struct image *loaded_images_find(struct loaded_images *loaded, struct span path, struct span mvid);
/* Another assembly that an image refers to; or NULL. An empty mvid accepts any build. */
struct image *loaded_images_named(struct loaded_images *loaded, const struct image *referrer,
                                  struct span name, struct span mvid);
