/* Chooses samples by process, by label and by what their stacks pass through. */
#pragma once

#include "report/labels/label_filter.h"

#include <regex.h>

/* Matches a name that holds its text, or that it matches as an extended regular expression. */
struct pattern {
    const char *text;
    regex_t *regex; /* NULL if the text is not a valid one, or is all in brackets */
};

/* A zeroed one keeps everything. */
struct filter {
    VECTOR(int64_t) pids;
    VECTOR(struct pattern) focus, ignore;
    struct label_filter labels;
};

void filter_free(struct filter *filter);
/* Keeps the text. False when out of memory. */
bool filter_add_pattern(struct filter *filter, const char *text, bool is_focus);
bool filter_focuses_on(const struct filter *filter, const char *name);
bool filter_is_empty(const struct filter *filter);
/* Zeroes the values of the samples that it rejects. False when out of memory. */
bool filter_apply(struct filter *filter, struct profile *profile, size_t *kept);
