/* Makes the model's frames from names. Each function returns 0 when out of memory. */
#pragma once

#include "model/model.h"

/* The file of all generated code. */
#define JIT_FILE span_from("[jit]")

frame_id frame_named(struct model *model, struct span file, struct span name,
                     struct span system_name);
/* "[place]" */
text_id frame_name_of_place(struct model *model, struct span place);
/* With such a name. It keeps its address. */
frame_id frame_unnamed(struct model *model, struct span file, struct span place, uint64_t address);
/* From a name in one of the runtime's spellings. Its file is `file` unless it names an assembly. */
frame_id frame_managed(struct model *model, struct span name, struct span file);
frame_id frame_stub(struct model *model, const char *kind, struct span file);
/* The same function as a frame's, at a line of source. */
frame_id frame_at_line(struct model *model, frame_id frame, struct span source, uint32_t line);
