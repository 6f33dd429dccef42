/* A profile, or the difference of two, in each of the forms that dotprof writes. */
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
    size_t top;        /* rows in each table of the text; or 0 for what fits a screen */
    size_t width;      /* beyond which the text shortens names; or 0 */
    bool has_colour;   /* in the text */
    bool is_absolute;  /* a difference is not normalised for duration */
};

struct report_input {
    const struct profile *profile;
    const char *name;
};

/* Both set out->failed when out of memory. */
void report_render(const struct profile *profile, const struct report_options *options,
                   struct buffer *out);
/* Of the old and the new, in any format but pprof. */
void report_render_difference(const struct report_input inputs[2],
                              const struct report_options *options, struct buffer *out);
