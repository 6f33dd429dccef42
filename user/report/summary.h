/* A screenful of findings from a profile. */
#pragma once

#include "report/screen.h"

void summary_write(const struct profile *profile, const struct report_options *options,
                   struct buffer *out);
/* Adds to the current line when it was taken and for how long, or "unknown length". */
void summary_add_time(struct screen *screen, const struct profile *profile);
/* The profile's comments, under a title. */
void summary_add_notes(struct screen *screen, const struct profile *profile, const char *title);
