/* What `dotprof threads` prints of its profile. These set out->failed when out of memory. */
#pragma once

#include "report/options.h"

bool profile_has_threads(const struct profile *profile);
void threads_write_text(const struct profile *profile, const struct report_options *options,
                        struct buffer *out);
void threads_write_json(const struct profile *profile, struct buffer *out);
