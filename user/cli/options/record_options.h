/* The command line of `dotprof record`. */
#pragma once

#include "capture/options.h"
#include "cli/options/arguments.h"
#include "cli/output.h"

struct record_options {
    struct capture_options capture;
    int64_t duration; /* 0 for no limit */
    struct output_choice output;
    char **command; /* or NULL */
    bool keeps_root;
    bool wants_help;
};

extern const struct option_group record_option_groups[];

/* words[0] is skipped. Says what is wrong on failure. The caller frees them either way. */
bool record_options_read(int count, char **words, struct record_options *options);
void record_options_free(struct record_options *options);
