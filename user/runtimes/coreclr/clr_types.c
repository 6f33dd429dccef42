#include "runtimes/coreclr/clr_types.h"

#include "formats/assembly/members.h"

enum {
    WORD = sizeof(uint64_t),
    /* A MethodTable's flags. */
    GENERICS_MASK = 0x30,
    GENERICS_DEFINITION = 0x30,
    CATEGORY_MASK = 0xc0000,
    CATEGORY_STRUCT = 0x40000,
    CATEGORY_ARRAY = 0x80000,
    IS_COLLECTIBLE = 0x200000,
    WAS_COLLECTIBLE = 0x10000000, /* up to .NET 8 */
    /* Up to .NET 8: which optional slots a MethodTable has, in its second flags. */
    SLOT_INTERFACES = 0x02,
    SLOT_MODULE = 0x10,
    FIXED_SLOTS = 2,
    ROW_OVERFLOW = 0xffff,
};

/* The slots fill the two fixed places first, and then follow the chunks of the vtable. */
static uint64_t module_slot(const struct clr *clr, uint64_t type, uint32_t flags2)
{
    uint64_t index = (uint64_t)__builtin_popcount(flags2 & (SLOT_MODULE - 1));
    if (index == 1 && flags2 & SLOT_INTERFACES)
        index = 0;
    if (index >= FIXED_SLOTS)
        index += (clr_uint(clr, type + clr->layout.type.virtual_count, 2) + 7) / 8;
    return type + clr->layout.type.instance_info + index * WORD;
}

uint64_t clr_type_canonical(const struct clr *clr, uint64_t type)
{
    uint64_t class = clr_pointer(clr, type + clr->layout.type.class);
    return class & 3 ? class & ~(uint64_t)3 : type;
}

/* A real MethodTable's class points back to its canonical form. */
bool clr_find_definition(const struct clr *clr, uint64_t type, struct clr_definition *definition)
{
    const struct clr_layout *at = &clr->layout;
    type = type ? clr_type_canonical(clr, type) : 0;
    if (!type || clr_pointer(clr, clr_pointer(clr, type + at->type.class) + at->class_type) != type)
        return false;
    uint32_t flags2 = (uint32_t)clr_uint(clr, type + at->type.flags2, 4);
    uint32_t row = flags2 >> (at->has_module_override ? 16 : 8);
    bool is_overridden = at->has_module_override && flags2 & SLOT_MODULE;
    definition->module =
        clr_pointer(clr, is_overridden ? module_slot(clr, type, flags2) : type + at->type.module);
    definition->token =
        TOKEN(TABLE_TYPE_DEF, at->has_module_override && row == ROW_OVERFLOW ? 0 : row);
    return true;
}

const struct metadata *clr_type_metadata(const struct clr *clr, uint64_t type, uint32_t *token)
{
    struct clr_definition definition;
    if (!clr_find_definition(clr, type, &definition) || !TOKEN_ROW(definition.token))
        return NULL;
    *token = definition.token;
    return clr->find_metadata(clr->context, definition.module, definition.token);
}

uint64_t clr_type_by_token(const struct clr *clr, uint64_t module, uint32_t token)
{
    uint64_t table = clr_pointer(clr, module + clr->layout.module.types + clr->layout.map_table);
    uint64_t type = token ? clr_pointer(clr, table + (uint64_t)TOKEN_ROW(token) * WORD) : 0;
    struct clr_definition definition;
    type -= type % WORD;
    return clr_find_definition(clr, type, &definition) && definition.module == module &&
                   definition.token == token
               ? type
               : 0;
}

uint64_t clr_find_type(const struct clr *clr, uint64_t module, const char *name)
{
    const struct metadata *metadata = module ? clr->find_metadata(clr->context, module, 0) : NULL;
    return metadata ? clr_type_by_token(clr, module, members_find_type(metadata, span_from(name)))
                    : 0;
}

bool clr_type_is(const struct clr *clr, uint64_t type, const char *name)
{
    uint32_t token;
    const struct metadata *metadata = clr_type_metadata(clr, type, &token);
    return metadata && members_type_is(metadata, token, span_from(name));
}

uint64_t clr_type_parent(const struct clr *clr, uint64_t type)
{
    return clr_pointer(clr, type + clr->layout.type.parent);
}

uint64_t clr_find_base(const struct clr *clr, uint64_t type, const char *name)
{
    for (int depth = 0; type && depth < MAX_TYPE_DEPTH; depth++, type = clr_type_parent(clr, type))
        if (clr_type_is(clr, type, name))
            return type;
    return 0;
}

uint64_t clr_core_module(const struct clr *clr, uint64_t type)
{
    struct clr_definition definition;
    return clr_find_definition(clr, clr_find_base(clr, type, "System.Object"), &definition)
               ? definition.module
               : 0;
}

/* A GC marks objects in the lowest bits of this word. */
uint64_t clr_type_of(const struct clr *clr, uint64_t object)
{
    return object ? clr_pointer(clr, object) & ~(uint64_t)(WORD - 1) : 0;
}

uint64_t clr_element_type(const struct clr *clr, uint64_t type)
{
    return (clr_uint(clr, type + clr->layout.type.flags, 4) & CATEGORY_MASK) == CATEGORY_ARRAY
               ? clr_pointer(clr, type + clr->layout.type.instance_info)
               : 0;
}

bool clr_type_is_struct(const struct clr *clr, uint64_t type)
{
    return (clr_uint(clr, type + clr->layout.type.flags, 4) & CATEGORY_MASK) == CATEGORY_STRUCT;
}

bool clr_type_is_collectible(const struct clr *clr, uint64_t type)
{
    return clr_uint(clr, type + clr->layout.type.flags, 4) &
           (clr->layout.has_module_override ? WAS_COLLECTIBLE : IS_COLLECTIBLE);
}

/* A generic type has a dictionary for each generic base, and last its own, which starts with them.
 */
struct clr_arguments clr_type_arguments(const struct clr *clr, uint64_t type)
{
    uint64_t flags = clr_uint(clr, type + clr->layout.type.flags, 4),
             generics = flags & GENERICS_MASK;
    if (flags & HAS_COMPONENT_SIZE || generics == 0 || generics == GENERICS_DEFINITION)
        return (struct clr_arguments){0};
    uint64_t dictionaries = clr_pointer(clr, type + clr->layout.type.instance_info);
    uint64_t counts = clr_uint(clr, dictionaries - 4, 4), own = (counts & 0xffff) - 1;
    return (struct clr_arguments){clr_pointer(clr, dictionaries + own * WORD), counts >> 16, true};
}

uint64_t clr_last_argument(const struct clr *clr, uint64_t type)
{
    struct clr_arguments arguments = clr_type_arguments(clr, type);
    return arguments.count ? clr_pointer(clr, arguments.handles + (arguments.count - 1) * WORD) : 0;
}
