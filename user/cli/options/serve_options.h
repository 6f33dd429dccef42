/* The command line and the variables of `dotprof serve`. */
#pragma once

#include "cli/options/arguments.h"
#include "serve/options.h"

struct serve_arguments {
    struct serve_options options;
    struct intern texts; /* that came from variables */
    bool wants_help;
};

extern const struct option_group serve_option_groups[];

/* words[0] is skipped. Says what is wrong on failure. The caller frees them either way. */
bool serve_arguments_read(int count, char **words, struct serve_arguments *arguments);
void serve_arguments_free(struct serve_arguments *arguments);
