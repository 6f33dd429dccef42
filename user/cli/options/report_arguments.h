/* What `report` and `diff` share: their options, choosing samples and writing the result. */
#pragma once

#include "cli/options/arguments.h"
#include "cli/output.h"
#include "report/filter.h"
#include "report/time/range.h"

struct report_arguments {
    struct output_choice output;
    struct report_options report;
    struct filter filter;
    struct time_range range;
    struct intern app_prefixes;
    struct buffer selection; /* the options that choose samples, for people */
    size_t kept;             /* samples that have passed the filter */
};

/* Their target is a struct report_arguments. */
extern const struct option_spec selection_option_specs[], layout_option_specs[];

void report_arguments_free(struct report_arguments *arguments);

/* Functions that return false have said why. */

/* Once the options are read: whether they fit together. */
bool report_check_usage(struct report_arguments *arguments);
/* Checks that it has the --type, and applies --app and the filter. */
bool report_select(struct report_arguments *arguments, const char *name, struct profile *profile);
/* Once all are selected: a filter that keeps nothing is taken for a mistake. */
bool report_check_selection(const struct report_arguments *arguments);
/* Settles the format, the width and the colour. */
bool report_open_output(struct report_arguments *arguments, struct output *output);
bool report_deliver(struct output *output, const struct buffer *bytes);
