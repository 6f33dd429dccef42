/* C++ and Rust symbols as their programmers wrote them. */
#pragma once

#include "base/buffer.h"

/* Adds the symbol itself if it is not mangled. */
void demangle_add(struct buffer *out, const char *symbol);
