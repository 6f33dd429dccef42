/* Shortens the names of methods and types, for a narrow terminal. */
#pragma once

#include "base/buffer.h"

enum brevity {
    BREVITY_NONE,          /* Shop.Box<Shop.Order>.Add(Shop.Item, int) */
    BREVITY_NO_NAMESPACES, /* Shop.Box<Order>.Add(Item, int) */
    BREVITY_NO_ARGUMENTS,  /* Shop.Box<..>.Add(..) */
    BREVITY_COUNT,
};

void short_name_add(struct buffer *out, const char *name, enum brevity brevity);
