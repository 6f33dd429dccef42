/* What `dotprof heap` prints of its profile. These set out->failed when out of memory. */
#pragma once

#include "report/options.h"

bool profile_has_heap(const struct profile *profile);
void heap_write_text(const struct profile *profile, const struct report_options *options,
                     struct buffer *out);
void heap_write_json(const struct profile *profile, struct buffer *out);
