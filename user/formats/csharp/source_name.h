/* Spells a method as its programmer wrote it, seeing through the names that C# makes up. */
#pragma once

#include "formats/csharp/type_name.h"

struct method_parts {
    struct named_type owner;
    struct span name;
    struct type_list arguments;
    struct type_list parameters;
    bool returns_bool;
    bool is_async; /* with no state machine */
};

void source_name_add(struct buffer *out, const struct method_parts *method);
