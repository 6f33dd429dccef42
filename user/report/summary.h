/* The findings of a profile and a screenful of tables, as text or as JSON. */
#pragma once

#include "report/findings/findings.h"

void summary_write(const struct profile *profile, const struct report_options *options,
                   struct buffer *out);
/* The same, and its findings also as a member of a JSON object, unless that is NULL. */
void summary_write_both(const struct profile *profile, const struct report_options *given,
                        struct buffer *out, struct buffer *findings_json);
/* Adds to the current line when it was taken and for how long, or "unknown length". */
void summary_add_time(struct screen *screen, const struct profile *profile);
/* The profile's comments, under a title. */
void summary_add_notes(struct screen *screen, const struct profile *profile, const char *title);
/* A line that names the options' filter, if there is one. */
void summary_add_filter(struct screen *screen);
/* Its time, findings and notes, as members of an object. */
void summary_add_json_head(const struct view *view, const struct findings *findings,
                           struct buffer *out);
