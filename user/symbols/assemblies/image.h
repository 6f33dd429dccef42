/* Managed images: each parsed once, when first needed, and shared between processes. */
#pragma once

#include "formats/assembly/bundle.h"
#include "formats/assembly/r2r_methods.h"
#include "formats/assembly/r2rmap.h"
#include "symbols/assemblies/origins.h"
#include "symbols/late_frames.h"
#include "symbols/search/lookup.h"

enum {
    MAX_COPIED_SIZE = 1 << 30, /* of all images and PDBs together */
};

struct image {
    struct metadata metadata; /* first, so that image_of can go back from it */
    struct images *owner;
    uint64_t id;       /* never used again */
    uint64_t copy_key; /* of one that is in no file; or 0 */
    bool is_used;      /* since the last sweep */
    int64_t used_at;
    struct buffer path;          /* where the first process to use it had it */
    struct buffer copy;          /* its bytes, if they are no part of a file */
    uint64_t file_offset;        /* of a bundle's member */
    const struct module *file;   /* that it is in; or NULL */
    const struct bundle *bundle; /* that it is a member of; or NULL */
    unsigned holds;
    struct pe pe;
    bool has_code;
    struct r2r r2r;

    /* Each of these is made when it is first wanted. */
    bool has_read_methods;
    struct r2r_methods methods;
    struct r2rmap r2rmap;
    struct buffer pdb_bytes;
    struct metadata pdb;
    struct lookup r2rmap_lookup, pdb_lookup;
    struct late_frames late_names, late_lines; /* while those are pending */
    uint32_t space;                            /* of its frames, by RVA */
};

/*
 * An image in a file lasts until that file is closed, and a copy until it is long unused. So a
 * pointer is valid until the next sweep of either, and whoever wants an image for longer keeps its
 * id. A zeroed one is ready.
 */
struct images {
    struct id_map by_id;
    struct id_map copies; /* by their copy_key */
    struct origins origins;
    uint64_t last_id;
    size_t copied_size;
};

/* The modules must have been freed. */
void images_free(struct images *images);
/* NULL if it has been freed. */
struct image *images_get(struct images *images, uint64_t id);
void images_sweep(struct images *images, int64_t now);

/* These give NULL if there is no such image. A path only labels it. */
struct image *images_in_file(struct images *images, const struct module *module, uint64_t offset,
                             struct span path);
struct image *images_in_bundle(struct images *images, const struct module *host, struct span name,
                               struct span host_path);
/* Takes the bytes: a PE file, a loaded PE image, or bare metadata. */
struct image *images_from_copy(struct images *images, struct buffer *bytes, bool is_loaded);
/* A bundle's table; empty for any other file. */
const struct bundle *images_bundle(const struct module *host);

static inline struct image *image_of(const struct metadata *metadata)
{
    return (struct image *)metadata;
}

/* For a lookup_kind: keeps an image, and its file. */
void image_hold(void *held, bool is_held);
/* Adds "Shop.dll". */
void image_add_file_name(const struct image *image, struct buffer *out);
/* False for NULL. An empty mvid accepts any build. */
bool image_is_build(const struct image *image, struct span mvid);
/* Whether its headers promise parts that are missing or unreadable. */
bool image_is_damaged(const struct image *image);
