/* Finds an assembly's types and their members by name. Each gives a token, or 0. */
#pragma once

#include "formats/assembly/metadata.h"

/* Whether a TypeDef or a TypeRef is called so: "System.Threading.Tasks.Task+DelayPromise". */
bool members_type_is(const struct metadata *metadata, uint32_t type, struct span name);
uint32_t members_find_type(const struct metadata *metadata, struct span name);
/* Adds the name that those two take. */
void members_add_type_name(const struct metadata *metadata, uint32_t type, struct buffer *out);

/* A TypeDef's own fields or methods, as tokens. */
struct member_range {
    uint32_t first, end;
};

struct member_range members_fields(const struct metadata *metadata, uint32_t type);
uint32_t members_find_field(const struct metadata *metadata, uint32_t type, struct span name);
uint32_t members_find_method(const struct metadata *metadata, uint32_t type, struct span name);
/* The member of an enum that has this value; or empty. */
struct span members_enum_name(const struct metadata *metadata, uint32_t type, uint64_t value);
