/* Spells the methods that the runtime has loaded, as spelling.h describes. */
#pragma once

#include "runtimes/coreclr/clr.h"

/* Where a method is defined. A dynamic one has a token of 0. */
struct clr_method {
    const struct metadata *metadata;
    uint32_t token;
    bool is_async_variant, is_il_stub;
};

struct clr_member {
    uint64_t type;
    uint32_t token;
};

/* By a method's descriptor. It is not checked. */
struct clr_member clr_member_of(const struct clr *clr, uint64_t descriptor);

/* False unless every part of the name was read, and the parts agree with each other. */
bool clr_spell_method(const struct clr *clr, uint64_t descriptor, struct clr_method *method,
                      struct buffer *out);
/* Likewise for a method without generic arguments of its own. */
bool clr_spell_member(const struct clr *clr, struct clr_member member, struct clr_method *method,
                      struct buffer *out);
/* Likewise for the type that a handle stands for. type_name_add_csharp respells it. */
bool clr_spell_type(const struct clr *clr, uint64_t handle, struct buffer *out);
