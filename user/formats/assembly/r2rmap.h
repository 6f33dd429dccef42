/* The text map of a ReadyToRun image's methods, as crossgen writes it: versions 0 and 1. */
#pragma once

#include "base/symbol_table.h"
#include "formats/assembly/r2r.h"

/* The RVAs of the header's rows. */
#define R2RMAP_SIGNATURE 0xffffffffU
#define R2RMAP_VERSION 0xfffffffeU
#define R2RMAP_OS 0xfffffffdU
#define R2RMAP_ARCHITECTURE 0xfffffffcU
#define R2RMAP_ABI 0xfffffffbU

/* A zeroed one is empty. */
struct r2rmap {
    struct symbol_table methods;
    char signature[R2R_SIGNATURE_SIZE];
    bool has_signature;
};

/* On failure these add the reason to problem. The caller frees map->methods either way. */
bool r2rmap_read(struct span text, struct r2rmap *map, struct buffer *problem);
bool r2rmap_matches(const struct r2rmap *map, const struct r2r *image, struct buffer *problem);
