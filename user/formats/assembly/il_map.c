#include "formats/assembly/il_map.h"

#include "formats/assembly/native_format.h"
#include "formats/machine_code/lead_in.h"

/* IL offsets are stored plus 3, to make room for these. */
enum {
    STORED_EPILOGUE = 0,
    STORED_PROLOGUE = 1,
    STORED_NO_MAPPING = 2,
    STORED_BIAS = 3,
    PACKED_SOURCE_BITS = 2,
    WIDE_SOURCE_BITS = 3,
    WIDE_HEADER_SIZES = 6,
    MAX_PADDING = 1,
    /* Of ReadyToRun. */
    PACKED_VERSION = 16,
    LAST_WIDE_VERSION = 26,
};

struct bit_reader {
    struct cursor bytes;
    uint64_t bits;
    unsigned count;
};

/* Up to 32 bits, lowest first. */
static inline uint32_t read_bits(struct bit_reader *reader, unsigned count)
{
    for (; reader->count < count; reader->count += 8)
        reader->bits |= (uint64_t)cursor_u8(&reader->bytes) << reader->count;
    uint32_t value = (uint32_t)(reader->bits & (((uint64_t)1 << count) - 1));
    reader->bits >>= count;
    reader->count -= count;
    return value;
}

/* Three bits a nibble, highest first; the fourth says that more follow. */
static uint32_t read_nibbles(struct bit_reader *reader)
{
    uint32_t value = 0, nibble;
    do {
        nibble = read_bits(reader, 4);
        value = value << 3 | (nibble & 7);
    } while (nibble & 8);
    return value;
}

struct il_map_extent il_map_extent(struct span header, enum il_map_format format)
{
    struct bit_reader reader = {.bytes = cursor_over(header)};
    uint32_t size = read_nibbles(&reader);
    bool has_all_sizes = format == IL_MAP_WIDE && size == 0;
    if (has_all_sizes)
        size = read_nibbles(&reader);
    for (int others = has_all_sizes ? WIDE_HEADER_SIZES - 1 : 1; others > 0; others--)
        read_nibbles(&reader);
    return (struct il_map_extent){(uint32_t)reader.bytes.at, reader.bytes.failed ? 0 : size};
}

enum il_map_format il_map_format_of(const struct r2r *r2r)
{
    return r2r->major < PACKED_VERSION       ? IL_MAP_NIBBLES
           : r2r->major == PACKED_VERSION    ? IL_MAP_PACKED
           : r2r->major <= LAST_WIDE_VERSION ? IL_MAP_WIDE
                                             : IL_MAP_UNKNOWN;
}

/* Reads the entries, which are in the order of the native code. */
struct map_reader {
    struct bit_reader bits;
    enum il_map_format format;
    uint32_t left, native_bits, il_bits;
    uint64_t native;
    uint32_t stored;
};

static struct map_reader open_map(struct span bounds, enum il_map_format format)
{
    struct map_reader map = {.bits.bytes = cursor_over(bounds), .format = format};
    map.left = read_nibbles(&map.bits);
    if (format != IL_MAP_NIBBLES) {
        map.native_bits = read_nibbles(&map.bits);
        map.il_bits = read_nibbles(&map.bits);
        map.bits = (struct bit_reader){.bytes = map.bits.bytes};
    }
    map.bits.bytes.failed |= format == IL_MAP_UNKNOWN || map.native_bits >= 32 || map.il_bits >= 32;
    return map;
}

static bool read_entry(struct map_reader *map)
{
    if (!map->left || map->bits.bytes.failed)
        return false;
    map->left--;
    if (map->format == IL_MAP_NIBBLES) {
        map->native += read_nibbles(&map->bits);
        map->stored = read_nibbles(&map->bits);
        read_nibbles(&map->bits);
    } else {
        read_bits(&map->bits, map->format == IL_MAP_WIDE ? WIDE_SOURCE_BITS : PACKED_SOURCE_BITS);
        map->native += read_bits(&map->bits, map->native_bits + 1);
        map->stored = read_bits(&map->bits, map->il_bits + 1);
    }
    return true;
}

/* Bytes that are not really bounds seldom end where their entries do. */
static bool has_ended_well(const struct map_reader *map)
{
    return !map->bits.bytes.failed && cursor_left(&map->bits.bytes) <= MAX_PADDING;
}

bool il_map_find(struct span bounds, enum il_map_format format, uint32_t native_offset,
                 uint32_t *il_offset)
{
    struct map_reader map = open_map(bounds, format);
    uint32_t stored = STORED_NO_MAPPING;
    while (read_entry(&map))
        stored = map.native <= native_offset ? map.stored : stored;
    *il_offset = stored == STORED_EPILOGUE   ? IL_METHOD_END
                 : stored == STORED_PROLOGUE ? 0
                                             : stored - STORED_BIAS;
    return stored != STORED_NO_MAPPING && has_ended_well(&map);
}

bool il_map_find_ranges(struct span bounds, enum il_map_format format, uint32_t native_offset,
                        struct il_range *own, struct il_range *before_next)
{
    uint32_t covering = STORED_NO_MAPPING, next = 0;
    struct map_reader map = open_map(bounds, format);
    while (read_entry(&map)) {
        if (map.native <= native_offset)
            covering = map.stored == STORED_PROLOGUE ? STORED_BIAS : map.stored;
        else if (!next && map.stored >= STORED_BIAS)
            next = map.stored;
    }
    *own = covering < STORED_BIAS ? (struct il_range){0}
                                  : (struct il_range){covering - STORED_BIAS, IL_METHOD_END};
    *before_next = (struct il_range){0, next ? next - STORED_BIAS : 0};
    for (map = open_map(bounds, format); read_entry(&map);) {
        uint32_t il = map.stored < STORED_BIAS ? 0 : map.stored - STORED_BIAS;
        if (il > own->start && il < own->end)
            own->end = il;
        if (il > before_next->start && il < before_next->end)
            before_next->start = il;
    }
    return has_ended_well(&map);
}

struct query {
    struct span bounds;
    enum il_map_format format;
    uint32_t il_offset;
};

static bool is_mapped(uint32_t native_offset, void *context)
{
    struct query *query = context;
    return il_map_find(query->bounds, query->format, native_offset, &query->il_offset);
}

bool il_map_find_precompiled(const struct r2r *r2r, uint32_t entry, uint32_t rva,
                             uint32_t *il_offset, bool *is_lead_in)
{
    /* Offsets in a split method run on from its hot part, which this does not follow. */
    if (r2r_function_is_cold(r2r, rva))
        return false;
    struct cursor cursor =
        sparse_array_at(r2r_section(r2r, r2r->core_header, R2R_DEBUG_INFO), entry);
    size_t origin = cursor.at;
    uint32_t shared_with = cursor_varint(&cursor); /* how far back an equal copy lies */
    if (shared_with)
        cursor_seek(&cursor, origin - shared_with);
    enum il_map_format format = il_map_format_of(r2r);
    struct il_map_extent extent = il_map_extent(cursor_rest(&cursor), format);
    struct query query = {span_slice(cursor_rest(&cursor), extent.offset, extent.size), format, 0};
    uint32_t start = r2r_function_start(r2r, entry), function;
    bool is_found = is_mapped(rva - start, &query);
    *is_lead_in = !is_found;
    if (!is_found && query.bounds.size && r2r_find_function(r2r, rva, &function)) {
        struct span code =
            span_head(pe_from(r2r->pe, start), r2r_function_end(r2r, function) - start);
        struct lead_in_graph graph = {0};
        lead_in_graph_build(&graph, code, r2r->architecture == R2R_ARM64);
        is_found = lead_in_find(
            &graph, (struct lead_in_search){query.bounds.size, is_mapped, &query}, rva - start);
        lead_in_graph_free(&graph);
    }
    *il_offset = query.il_offset;
    return is_found;
}
