/* Where a result goes. A file appears whole or not at all, and only its owner can read it. */
#pragma once

#include "base/span.h"

struct output {
    const char *path;
    int stream; /* standard output, a device or a pipe; or -1 for a file */
};

bool output_is_standard(const char *path);
/* Checks that the path can be written, and says why not. "-" is standard output. */
bool output_open(struct output *output, const char *path);
/* On failure it says why, and tries to save the bytes in the temporary directory. */
bool output_write(struct output *output, struct span bytes);
void output_close(struct output *output);
