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
/* For a sentence: "Box.Add", with no namespace, arguments or mark of an async method. */
void short_name_add_brief(struct buffer *out, const char *name);
/* Adds at most so many bytes: a longer name loses its middle. */
void short_name_add_cut(struct buffer *out, struct span name, size_t most);
