/* Managed images: each parsed once, when first needed, and shared between processes. */
#pragma once

#include "formats/assembly/bundle.h"
#include "formats/assembly/r2r_methods.h"
#include "formats/assembly/r2rmap.h"
#include "symbols/context.h"

enum {
    MAX_COPIED_SIZE = 1 << 30, /* of all images and PDBs together */
};

struct image {
    struct metadata metadata;  /* first, so that image_of can go back from it */
    struct buffer path;        /* where the first process to use it had it */
    struct buffer copy;        /* its bytes, if they are no part of a file */
    uint64_t file_offset;      /* of a bundle's member */
    const struct module *host; /* the bundle that it is a member of; or NULL */
    struct pe pe;
    bool has_code;
    struct r2r r2r;

    /* Each of these is made when it is first wanted. */
    bool has_read_methods, has_sought_r2rmap, has_sought_pdb;
    struct r2r_methods methods;
    struct r2rmap r2rmap;
    struct buffer pdb_bytes;
    struct metadata pdb;
    struct id_map locations; /* by RVA */
};

/* A zeroed one is ready. */
struct images {
    struct intern keys;
    struct id_map by_key;
    struct id_map bundles; /* by module */
    size_t copied_size;
};

void images_free(struct images *images);

/* These give NULL if there is no such image. A path only labels it. */
struct image *images_in_file(struct images *images, const struct module *module, uint64_t offset,
                             struct span path);
struct image *images_in_bundle(struct images *images, const struct module *host, struct span name,
                               struct span host_path);
/* Takes the bytes: a PE file, a loaded PE image, or bare metadata. */
struct image *images_from_copy(struct images *images, struct buffer *bytes, bool is_loaded);
/* A bundle's table; empty for any other file. */
const struct bundle *images_bundle(struct images *images, const struct module *host);

static inline struct image *image_of(const struct metadata *metadata)
{
    return (struct image *)metadata;
}

/* Adds "Shop.dll". */
void image_add_file_name(const struct image *image, struct buffer *out);
/* False for NULL. An empty mvid accepts any build. */
bool image_is_build(const struct image *image, struct span mvid);
/* Whether its headers promise parts that are missing or unreadable. */
bool image_is_damaged(const struct image *image);
