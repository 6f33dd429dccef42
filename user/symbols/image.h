/* Managed images: each parsed once, and shared between processes. */
#pragma once

#include "dotnet/metadata.h"
#include "dotnet/r2rmap.h"
#include "symbols/context.h"

struct image {
    struct buffer path; /* where the first process to use it had it */
    struct pe pe;
    struct metadata metadata;
    struct r2r r2r;
    bool has_code;
    bool searched_r2rmap;
    struct r2rmap r2rmap;
};

/* A zeroed one is ready. */
struct images {
    struct id_map by_module;
};

void images_free(struct images *images);
/* The image that an open mapping is part of; NULL if it is none. */
struct image *images_find(struct images *images, const struct mapping *mapping);
