/* Names frames in Mono's AOT images, from their symbols and the assemblies that they came from. */
#pragma once

#include "symbols/assemblies/loaded_images.h"

/* A zeroed one is ready. */
struct mono_images {
    struct id_map by_module;
};

void mono_images_free(struct mono_images *images);
/* A location's id; 0 if the file has no symbol there. `address` is the file's own. */
uint32_t mono_images_locate(struct mono_images *images, struct loaded_images *loaded,
                            const struct mapping *mapping, uint64_t address);
