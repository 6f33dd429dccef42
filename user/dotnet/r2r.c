#include "dotnet/r2r.h"

enum {
    HEADER_SIGNATURE = 0x00525452,
    MAP_SIGNATURE = 0x4d523252,
    NATIVE_HEADER_OFFSET = 64,
    MACHINE_ARM64 = 0xaa64,
    MACHINE_LINUX_MASK = 0x7b79,
    MAX_SECTIONS = 256,
};

static uint64_t function_size(const struct r2r *r2r)
{
    return r2r->is_arm64 ? 8 : 12;
}

bool r2r_open(const struct pe *pe, struct r2r *r2r)
{
    *r2r = (struct r2r){.pe = pe};
    struct span header = pe_export(pe, "RTR_HEADER");
    if (!header.size)
        header = pe_from(
            pe, (uint32_t)span_uint(pe_directory(pe, PE_CLI_HEADER), NATIVE_HEADER_OFFSET, 4));
    struct cursor cursor = cursor_over(header);
    if (cursor_u32(&cursor) != HEADER_SIGNATURE)
        return false;
    r2r->major = cursor_u16(&cursor);
    r2r->minor = cursor_u16(&cursor);
    r2r->core_header = cursor_rest(&cursor);
    r2r->is_arm64 =
        pe->machine == MACHINE_ARM64 || (pe->machine ^ MACHINE_LINUX_MASK) == MACHINE_ARM64;
    r2r->is_composite = r2r_component_count(r2r) > 0;
    r2r->functions = r2r_section(r2r, r2r->core_header, R2R_RUNTIME_FUNCTIONS);
    r2r->function_count = (uint32_t)(r2r->functions.size / function_size(r2r));
    return !cursor.failed;
}

struct span r2r_section(const struct r2r *r2r, struct span core_header, enum r2r_section type)
{
    struct cursor cursor = cursor_at(core_header, 4);
    uint32_t count = cursor_u32(&cursor);
    for (uint32_t i = 0; i < count && i < MAX_SECTIONS; i++) {
        if (cursor_u32(&cursor) == type)
            return pe_read_range(r2r->pe, &cursor);
        cursor_skip(&cursor, 8);
    }
    return span_from("");
}

size_t r2r_component_count(const struct r2r *r2r)
{
    return r2r_section(r2r, r2r->core_header, R2R_COMPONENTS).size / R2R_COMPONENT_SIZE;
}

uint32_t r2r_function_start(const struct r2r *r2r, uint32_t index)
{
    return (uint32_t)span_uint(r2r->functions, index * function_size(r2r), 4);
}

uint32_t r2r_function_end(const struct r2r *r2r, uint32_t index)
{
    uint32_t second = (uint32_t)span_uint(r2r->functions, index * function_size(r2r) + 4, 4);
    if (!r2r->is_arm64)
        return second;
    /* The length in instructions is in the unwind data, or packed in place of its address. */
    uint32_t length = second & 3 ? second >> 2 & 0x7ff
                                 : (uint32_t)span_uint(pe_from(r2r->pe, second), 0, 4) & 0x3ffff;
    return r2r_function_start(r2r, index) + length * 4;
}

bool r2r_find_function(const struct r2r *r2r, uint32_t rva, uint32_t *index)
{
    uint32_t low = 0, high = r2r->function_count;
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (r2r_function_start(r2r, middle) <= rva)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low - 1;
    return low > 0 && rva < r2r_function_end(r2r, *index);
}

struct r2r_map_reference r2r_map_reference(const struct r2r *r2r)
{
    struct cursor cursor = cursor_over(pe_debug_entry(r2r->pe, PE_DEBUG_R2RMAP, 0).data);
    cursor.failed = cursor_u32(&cursor) != MAP_SIGNATURE;
    struct span signature = cursor_take(&cursor, R2R_SIGNATURE_SIZE);
    cursor_skip(&cursor, 4);
    return (struct r2r_map_reference){signature, span_basename(cursor_string(&cursor))};
}
