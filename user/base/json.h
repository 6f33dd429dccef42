/* Writes JSON's values straight to a buffer: a tree of millions of numbers would not fit. */
#pragma once

#include "base/buffer.h"

/* Valid UTF-8, whatever the text, and safe within an HTML script element. Keeps line feeds. */
void json_add_string(struct buffer *out, struct span text);
void json_add_integer(struct buffer *out, uint64_t value);
/* A comma, unless an array or object has just begun. */
void json_separate(struct buffer *out);
