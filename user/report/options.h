/* What a report is made of, and how. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* A zeroed one gives the defaults. */
struct report_options {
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
