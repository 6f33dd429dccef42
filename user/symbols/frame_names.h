/* Makes the profile's locations. Each function returns a location's id, or 0 when out of memory. */
#pragma once

#include "profile/profile.h"

/* A zeroed one with profile set is ready. */
struct frames {
    struct profile *profile;
    struct intern managed_names;
    struct id_map managed_locations; /* by the name's id */
};

void frames_free(struct frames *frames);

uint32_t frames_mapping(struct frames *frames, struct span file, struct span build_id);
uint32_t frames_named(struct frames *frames, uint32_t mapping, struct span name,
                      struct span system_name);
/* "[place]", which keeps its address. */
uint32_t frames_unnamed(struct frames *frames, uint32_t mapping, struct span place,
                        uint64_t address);
/* From a name in one of the runtime's spellings. The mapping is `file` unless it names an assembly.
 */
uint32_t frames_managed(struct frames *frames, struct span name, struct span file);
uint32_t frames_stub(struct frames *frames, const char *kind, struct span file);
/* The same function as a location's, at a line of source. */
uint32_t frames_at_line(struct frames *frames, uint32_t location, struct span file, uint32_t line);
