/* Writes a ReadyToRun image's methods as a version 1 r2rmap. */
#pragma once

#include "formats/assembly/r2r_methods.h"

/* Returns how many of the image's functions are left out because their names are unknown. */
uint32_t r2rmap_write(struct r2r_methods *methods, struct assembly_finder finder,
                      struct buffer *out);
