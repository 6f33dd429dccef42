/* Names ReadyToRun code from the image's r2rmap. */
#pragma once

#include "symbols/assemblies/image.h"

/* In crossgen's spelling; or NULL. The first call for an image looks for its map. */
const char *r2rmap_names_find(struct image *image, uint32_t rva, const struct process *process,
                              struct symbol_context *context);
