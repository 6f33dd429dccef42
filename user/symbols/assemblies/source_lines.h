/* Source lines, from the portable PDB in an image, next to it or on --symbol-path. */
#pragma once

#include "symbols/assemblies/loaded_images.h"

struct il_place {
    uint32_t token, offset;
};

/* Whether its PDB is at hand, or being looked for. It has it looked for, if need be. */
bool source_lines_available(struct loaded_images *loaded, struct image *image);
/* A managed frame, moved to its line if that is known, or once it is. */
frame_id source_lines_locate(struct model *model, frame_id frame, struct image *image,
                             struct il_place place, struct line_count *count);
/*
 * The same for a place that a map of native code gave. With `is_lead_in`, the code has no place of
 * its own, and this is that of the code which leads to it.
 */
frame_id source_lines_locate_code(struct model *model, frame_id frame, struct image *image,
                                  struct il_place place, bool is_lead_in, struct line_count *count);
/* Notes that lines are missing although their PDBs are at hand, if that has kept happening. */
void source_lines_note(struct loaded_images *loaded);
