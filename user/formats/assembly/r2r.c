#include "formats/assembly/r2r.h"

enum {
    HEADER_SIGNATURE = 0x00525452,
    MAP_SIGNATURE = 0x4d523252,
    NATIVE_HEADER_OFFSET = 64,
    MAX_SECTIONS = 256,
};

static uint64_t function_size(const struct r2r *r2r)
{
    return r2r->architecture == R2R_X64 ? 12 : 8;
}

/* The COFF machine is XORed with a number for the system. */
static void read_target(struct r2r *r2r)
{
    static const uint16_t systems[] = {[1] = 0, [2] = 0x7b79, [3] = 0x4644, [4] = 0xadc4};
    static const uint16_t machines[] = {
        [R2R_ARM] = 0x1c4, [R2R_ARM64] = 0xaa64, [R2R_X64] = 0x8664, [R2R_X86] = 0x14c};
    for (uint32_t system = 1; system < COUNT_OF(systems); system++) {
        for (uint32_t machine = 1; machine < COUNT_OF(machines); machine++) {
            if ((systems[system] ^ machines[machine]) == r2r->pe->machine) {
                r2r->system = system;
                r2r->architecture = machine;
            }
        }
    }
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
    read_target(r2r);
    r2r->is_composite = r2r_component_count(r2r) > 0;
    r2r->functions = r2r_section(r2r, r2r->core_header, R2R_RUNTIME_FUNCTIONS);
    r2r->cold_pairs = r2r_section(r2r, r2r->core_header, R2R_HOT_COLD_MAP);
    r2r->function_count = (uint32_t)(r2r->functions.size / function_size(r2r));
    return !cursor.failed && r2r->architecture != R2R_UNKNOWN;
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
    if (r2r->architecture == R2R_X64)
        return second;
    /* The length is in the unwind data, or on Arm packed in place of that data's address. */
    struct cursor unwind = cursor_over(pe_from(r2r->pe, second));
    if (r2r->architecture == R2R_X86)
        return r2r_function_start(r2r, index) + cursor_u32(&unwind);
    uint32_t length = second & 3 ? second >> 2 & 0x7ff : cursor_u32(&unwind) & 0x3ffff;
    return r2r_function_start(r2r, index) + length * (r2r->architecture == R2R_ARM64 ? 4 : 2);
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

bool r2r_function_is_cold(const struct r2r *r2r, uint32_t rva)
{
    return r2r->cold_pairs.size &&
           rva >= r2r_function_start(r2r, (uint32_t)span_uint(r2r->cold_pairs, 0, 4));
}

bool r2r_is_call_thunk(const struct r2r *r2r, uint32_t rva)
{
    struct span thunks = r2r_section(r2r, r2r->core_header, R2R_CALL_THUNKS),
                code = pe_from(r2r->pe, rva);
    return code.size && (uintptr_t)code.data - (uintptr_t)thunks.data < thunks.size;
}

struct r2r_map_reference r2r_map_reference(const struct r2r *r2r)
{
    struct cursor cursor = cursor_over(pe_debug_entry(r2r->pe, PE_DEBUG_R2RMAP, 0).data);
    cursor.failed = cursor_u32(&cursor) != MAP_SIGNATURE;
    struct span signature = cursor_take(&cursor, R2R_SIGNATURE_SIZE);
    cursor_skip(&cursor, 4);
    return (struct r2r_map_reference){signature, span_basename(cursor_string(&cursor))};
}
