#include "cli/record_options.h"

#include "cli/capture_arguments.h"
#include "cli/commands.h"
#include "cli/values.h"

enum {
    DEFAULT_FREQUENCY = 99,
};

static bool read_output(const char *path, void *target)
{
    struct record_options *options = target;
    static const char *const other_formats[] = {".html", ".folded", ".json", ".txt"};
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (span_ends_with(span_from(path), other_formats[i]))
            return fail(
                "bad --output '%s': dotprof writes gzipped pprof; use a name such as profile.pb.gz",
                path);
    options->output = path;
    return true;
}

static const struct option_spec output_option_specs[] = {
    {"output", 'o', "FILE", "the pprof file, or - for standard output (dotprof.pb.gz)", read_output,
     NULL},
    {0},
};

const struct option_group record_option_groups[] = {
    SCOPE_GROUP(struct record_options, capture),
    {"Length", duration_option_specs, offsetof(struct record_options, duration)},
    {"Output", output_option_specs, 0},
    EVENT_GROUP(struct record_options, capture),
    TUNING_GROUP(struct record_options, capture),
    {0},
};

bool record_options_read(int count, char **words, struct record_options *options)
{
    *options = (struct record_options){.output = "dotprof.pb.gz"};
    struct arguments arguments;
    if (!arguments_read(&record_command, count, words, options, &arguments))
        return false;
    options->command = arguments.operands;
    options->wants_help = arguments.wants_help;
    capture_arguments_complete(&options->capture, RECORD_EVENTS, DEFAULT_FREQUENCY);
    return true;
}

void record_options_free(struct record_options *options)
{
    capture_arguments_free(&options->capture);
}
