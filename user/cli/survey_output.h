/* Where `threads` and `heap` put a result: text or JSON is printed, and a profile goes to a file.
 */
#pragma once

#include "cli/output.h"

/* A zeroed one prints text. */
struct survey_choice {
    struct output_choice file;
    bool is_json;
    size_t top;
};

struct survey_output {
    const struct survey_choice *choice;
    struct output file, standard;
};

typedef void json_writer(const struct profile *profile, struct buffer *out);

/* A reader for the option. The target is a struct survey_choice. */
bool survey_read_json(const char *nothing, void *target);
/* These say why not. Close it either way. */
bool survey_output_open(struct survey_output *output, const struct survey_choice *choice);
bool survey_output_write(struct survey_output *output, const struct profile *profile,
                         json_writer *write_json);
void survey_output_close(struct survey_output *output);
