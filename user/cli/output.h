/* Where a result goes. A file appears whole or not at all, and only its owner can read it. */
#pragma once

#include "export/formats.h"

#define DEFAULT_PROFILE "dotprof.pb.gz"

/* What --output and --format ask for. */
struct output_choice {
    const char *path; /* "-" is standard output */
    enum report_format format;
    bool has_format;
};

struct output {
    const char *path;
    enum report_format format;
    int stream; /* standard output, a device or a pipe; or -1 for a file */
};

/* Readers for the two options. The target is a struct output_choice. */
bool output_read_path(const char *path, void *target);
bool output_read_format(const char *name, void *target);
/* The one that --format names; else the one that the path's ending stands for; else `usual`. */
enum report_format output_format(const struct output_choice *choice, enum report_format usual);

bool output_is_standard(const char *path);
/* Checks that the path can be written, and says why not. */
bool output_open(struct output *output, const char *path, enum report_format format);
/* Says why not. */
bool output_write(struct output *output, struct span bytes);
/* After a failure to write: tries the temporary directory, and says where they are. */
void output_rescue(const struct output *output, struct span bytes);
/* Sets the width and the colour that suit a descriptor: none, unless it is a terminal. */
void output_suit_terminal(int fd, struct report_options *options);
void output_close(struct output *output);
