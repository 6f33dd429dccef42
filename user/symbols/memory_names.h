/* Has a runtime's namer read its memory, within a share of the time, and caches what it reads. */
#pragma once

#include "symbols/process_names.h"

#define READING_TOO_COSTLY "reading the runtime's records took more than a tenth of the time"

/* A frame, or 0. Sets query->may_change for code that can be freed. */
frame_id memory_names_locate(struct process_names *names, struct frame_query *query);
/* For a frame that has just been located, and called for an array: one with a truer line, or 0. */
frame_id memory_names_locate_array(struct process_names *names, const struct frame_query *query,
                                   struct span element);
/* Adds nothing if the type has no name. */
void memory_names_add_type(struct process_names *names, struct type_query type,
                           struct buffer *csharp);
/* For a frame that no other source could name either. `setbacks` were the process's before it. */
void memory_names_count_miss(struct process_names *names, const struct frame_query *query,
                             uint64_t setbacks);
/* Says why frames had no names since its last call. */
void memory_names_note(struct process_names *names, const char *remedy);
