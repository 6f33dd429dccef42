/* Source lines, from the portable PDB in an image, next to it or on --symbol-path. */
#pragma once

#include "symbols/assemblies/loaded_images.h"

/* The first call for an image looks for its PDB. */
bool source_lines_available(struct loaded_images *loaded, struct image *image);
/* A managed frame's frame, moved to the line of an IL offset if that is known. */
frame_id source_lines_locate(struct model *model, frame_id frame, const struct image *image,
                             uint32_t token, uint32_t il_offset);
/* Notes that lines are missing although their PDBs are at hand, if that has kept happening. */
void source_lines_note(struct loaded_images *loaded);
