/* Maps an offset in a method's native code to one in its IL, by the compiler's debug information.
 */
#pragma once

#include "base/cursor.h"
#include "formats/assembly/r2r.h"

enum il_map_format {
    IL_MAP_UNKNOWN,
    IL_MAP_NIBBLES, /* up to .NET 9 */
    IL_MAP_PACKED,  /* .NET 10: fields of a fixed number of bits */
    IL_MAP_WIDE,    /* .NET 11: the same, with one more bit, after a header that sizes all parts */
};

/* Where the bounds lie within debug information that starts with these bytes. */
struct il_map_extent {
    uint32_t offset, size;
};

enum {
    IL_MAP_HEADER_SIZE = 32,
};

#define IL_METHOD_END UINT32_MAX

struct il_map_extent il_map_extent(struct span header, enum il_map_format format);
/* Of an image's code. */
enum il_map_format il_map_format_of(const struct r2r *r2r);
/* False where the code belongs to no statement. An epilogue gives IL_METHOD_END. */
bool il_map_find(struct span bounds, enum il_map_format format, uint32_t native_offset,
                 uint32_t *il_offset);

/* IL from one entry of the map up to the next one in the IL's order. A zeroed one is empty. */
struct il_range {
    uint32_t start, end;
};

/* That of the entry which covers an offset, and the one that ends at the next entry in memory. */
bool il_map_find_ranges(struct span bounds, enum il_map_format format, uint32_t native_offset,
                        struct il_range *own, struct il_range *before_next);
/*
 * For an RVA within the method whose first function is entry. Code that belongs to no statement
 * counts as part of the one that leads to it, and sets *is_lead_in.
 */
bool il_map_find_precompiled(const struct r2r *r2r, uint32_t entry, uint32_t rva,
                             uint32_t *il_offset, bool *is_lead_in);
