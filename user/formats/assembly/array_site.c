#include "formats/assembly/array_site.h"

#include "formats/assembly/il_code.h"
#include "formats/assembly/spelling.h"

enum {
    NEWARR = 0x8d,
    LONGEST_IL = 64 << 10,
    MOST_SITES = 64, /* whose types are spelled, in one range */
};

static bool is_of_type(const struct array_call *call, uint32_t token)
{
    SCOPED_BUFFER(spelled);
    SCOPED_BUFFER(csharp);
    struct speller speller = {0};
    spell_token(&speller, call->metadata, token, &spelled);
    type_name_add_csharp(&csharp, buffer_span(&spelled));
    return !speller.failed && span_equals(buffer_span(&csharp), call->element);
}

/* The first of the very type; or else the first of a type that may be generic. */
static bool find_in(const struct array_call *call, struct il_range range, uint32_t *il_offset,
                    bool *has_call)
{
    bool is_found = false;
    struct cursor il =
        cursor_at(span_head(span_head(call->il, LONGEST_IL), range.end), range.start);
    for (size_t sites = 0; cursor_left(&il) && sites < MOST_SITES;) {
        uint32_t offset = (uint32_t)il.at;
        struct il_instruction next = il_read(&il);
        *has_call |= il_is_call(next);
        if (next.opcode != NEWARR || il.failed)
            continue;
        sites++;
        bool is_exact = is_of_type(call, (uint32_t)next.operand);
        if (is_exact || (!is_found && TOKEN_TABLE(next.operand) == TABLE_TYPE_SPEC)) {
            *il_offset = offset;
            is_found = true;
        }
        if (is_exact)
            break;
    }
    return is_found;
}

bool array_site_find(const struct array_call *call, uint32_t *il_offset)
{
    struct il_range own, before_next;
    bool may_be_inlined = false;
    return call->format >= IL_MAP_PACKED &&
           il_map_find_ranges(call->bounds, call->format, call->native_offset, &own,
                              &before_next) &&
           (find_in(call, own, il_offset, &may_be_inlined) ||
            find_in(call, before_next, il_offset, &(bool){false}) ||
            (!may_be_inlined &&
             find_in(call, (struct il_range){0, IL_METHOD_END}, il_offset, &(bool){false})));
}
