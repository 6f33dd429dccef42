/* A profile, in each of the forms that dotprof writes. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

enum report_format {
    FORMAT_PPROF, /* gzipped */
    FORMAT_TEXT,
    FORMAT_HTML,
    FORMAT_FOLDED,
    FORMAT_SPEEDSCOPE,
    FORMAT_COUNT,
};

/* A zeroed one gives the defaults. */
struct report_options {
    enum report_format format;
    const char *type;  /* the name of a sample type that the profile has; or NULL */
    const char *title; /* of the page or the file; or NULL */
    size_t top;        /* rows in each table of the text; or 0 */
    bool has_colour;   /* in the text */
};

/* Sets out->failed when out of memory. */
void report_render(const struct profile *profile, const struct report_options *options,
                   struct buffer *out);
