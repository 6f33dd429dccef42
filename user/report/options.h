/* What a report is made of, and how. */
#pragma once

#include "base/buffer.h"
#include "profile/profile.h"

/* A zeroed one gives the defaults. */
struct report_options {
    const char *type;        /* the name of a sample type that the profile has; or NULL */
    const char *title;       /* of the page or the file; or NULL */
    const char *filter;      /* the options that chose its samples; or NULL */
    const char *list;        /* the pattern of the methods to show by line; or NULL */
    const char *source_path; /* a directory to look for their files in; or NULL */
    int64_t served_history;  /* of a page that serve answers with: how long it keeps the past */
    size_t top;              /* rows in each table of the text; or 0 for what fits a screen */
    size_t width;            /* beyond which the text shortens names; or 0 for a pipe */
    bool has_colour;         /* in the text */
    bool is_json;            /* in place of the text */
    bool is_absolute;        /* a difference is not normalised for duration */
};

struct report_input {
    const struct profile *profile;
    const char *name;
};
