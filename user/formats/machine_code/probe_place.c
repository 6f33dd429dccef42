#include "formats/machine_code/probe_place.h"

#include "formats/machine_code/instruction.h"

enum {
    MOST_PASSED = 2,
    JUMP_REACH = 1024, /* how far a jump back to the place is looked for */
};

bool probe_place_is_cheap(struct span code)
{
    uint64_t two = span_uint(code, 0, 2);
    return (two & 0xf8) == 0x50 || (two & 0xf8ff) == 0x5041 || /* push */
           (two & 0xf0) == 0x70 || (two & 0xf0ff) == 0x800f;
}

/* endbr64; cmp of a variable with a number; test of two registers. */
static bool changes_only_flags(struct span code)
{
    code = span_after(code, (span_uint(code, 0, 1) & 0xf0) == 0x40);
    uint64_t two = span_uint(code, 0, 2);
    return span_starts_with(code, "\xf3\x0f\x1e\xfa") || two == 0x3d80 || two == 0x3d83 ||
           (two & 0xc0fe) == 0xc084;
}

size_t probe_place_find(struct span code)
{
    struct cursor cursor = cursor_over(span_head(code, JUMP_REACH));
    for (int i = 0; i < MOST_PASSED && changes_only_flags(cursor_rest(&cursor)); i++)
        x86_decode(&cursor, (uint32_t)cursor.at);
    size_t place = probe_place_is_cheap(cursor_rest(&cursor)) ? cursor.at : 0;
    while (place && cursor_left(&cursor)) {
        uint32_t target = x86_decode(&cursor, (uint32_t)cursor.at).target;
        place = target && target <= place ? 0 : place;
    }
    return place;
}
