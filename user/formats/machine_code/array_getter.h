/* Reads a small function that returns a 32-bit variable, or a field of one of an array's items. */
#pragma once

#include "formats/elf/eh_frame.h"

/* Addresses are the file's. The stride is 0 if the function indexes no array of structures. */
struct array_getter {
    uint64_t variable; /* the first one that it loads */
    uint64_t array;    /* 0 if that is reached through a pointer */
    uint32_t stride, offset;
};

struct array_getter array_getter_read(const struct elf_image *image, const struct fde *function);
