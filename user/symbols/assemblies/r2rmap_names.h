/* Names ReadyToRun code from the image's r2rmap. */
#pragma once

#include "symbols/assemblies/loaded_images.h"

/* Has the map looked for, if need be. 0 unless it is there and names the RVA. */
frame_id r2rmap_names_locate(struct loaded_images *loaded, struct image *image, uint32_t rva);
/* For an image whose map is being looked for: a frame that reads as `meanwhile` until then. */
frame_id r2rmap_names_await(struct model *model, struct image *image, uint32_t rva,
                            frame_id meanwhile);
