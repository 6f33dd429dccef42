/* What `report` and `diff` share: their options, reading profiles and writing the result. */
#pragma once

#include "cli/options/arguments.h"
#include "cli/output.h"
#include "report/filter.h"

struct report_arguments {
    struct output_choice output;
    struct report_options report;
    struct filter filter;
    size_t kept; /* samples that have passed the filter */
};

/* Their target is a struct report_arguments. */
extern const struct option_spec selection_option_specs[], layout_option_specs[];

/* Functions that return false have said why. */

/* Merges one or more files into an empty profile. "-" is standard input. */
bool report_load(char *const *paths, size_t count, struct profile *profile);
/* Checks that it has the --type, and applies the filter. */
bool report_select(struct report_arguments *arguments, const char *name, struct profile *profile);
/* Once all are selected: a filter that keeps nothing is taken for a mistake. */
bool report_check_selection(const struct report_arguments *arguments);
/* Settles the format, the width and the colour. */
bool report_open_output(struct report_arguments *arguments, struct output *output);
bool report_deliver(struct output *output, const struct buffer *bytes);
