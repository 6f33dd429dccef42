/* Inflates a gzip file of unknown size. */
#pragma once

#include "base/buffer.h"

enum gunzip_result {
    GUNZIP_DONE,
    GUNZIP_CUT,
    GUNZIP_CORRUPT,
    GUNZIP_TOO_LARGE,
    GUNZIP_NO_MEMORY,
};

bool is_gzip(struct span bytes);
/* Into an empty buffer. A small file that inflates past the limit is refused in little memory. */
enum gunzip_result gunzip(struct span packed, size_t limit, struct buffer *out);
