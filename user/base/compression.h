/* zlib, over buffers. */
#pragma once

#include "base/buffer.h"

/* Sets out->failed when out of memory. */
void gzip_add(struct buffer *out, struct span plain);
