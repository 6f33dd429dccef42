/*
 * From .NET 10, optimized code has no entry in its map of lines for a statement with `new T[n]`.
 * The map then gives whichever statement lies before it in memory. This finds the true one by its
 * type.
 */
#pragma once

#include "formats/assembly/il_map.h"
#include "formats/assembly/metadata.h"

/* A call that is known to have allocated an array. */
struct array_call {
    struct span bounds;
    enum il_map_format format;
    uint32_t native_offset;
    const struct metadata *metadata;
    struct span il;
    struct span element; /* the type, in C# */
};

/* The offset of its `newarr`. False if an inlined method may have it: then the map is right. */
bool array_site_find(const struct array_call *call, uint32_t *il_offset);
