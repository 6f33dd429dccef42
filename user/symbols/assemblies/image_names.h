/* Names ReadyToRun code from the image's own tables, or else from its r2rmap. */
#pragma once

#include "symbols/assemblies/loaded_images.h"

/* 0 if neither names the RVA. Sets query->awaits_map if one may yet. */
frame_id image_names_locate(struct loaded_images *loaded, struct image *image, uint32_t rva,
                            struct frame_query *query);
