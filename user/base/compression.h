/* zlib and liblzma, over buffers. */
#pragma once

#include "base/buffer.h"

/* Sets out->failed when out of memory. */
void gzip_add(struct buffer *out, struct span plain);
/* Raw deflate data that must inflate to exactly `size` bytes. On false, nothing is added. */
bool inflate_add(struct buffer *out, struct span deflated, size_t size);
/* An xz stream of at most `limit` bytes. */
bool xz_add(struct buffer *out, struct span packed, size_t limit);
