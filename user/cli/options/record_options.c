#include "cli/options/record_options.h"

#include "cli/commands.h"
#include "cli/options/capture_arguments.h"

static const struct option_spec output_option_specs[] = {
    {"output", 'o', "FILE",
     "write the profile to this file, or with - to standard output; an ending such as .html "
     "chooses the format (default: " DEFAULT_PROFILE ")",
     output_read_path, NULL},
    {"format", 0, "FORMAT", "one of:" FORMAT_NAMES " (default: by the name of the output file)",
     output_read_format, &FORMAT_NAMES[1]},
    {0},
};

static bool read_keep_root(const char *nothing, void *target)
{
    (void)nothing;
    return ((struct record_options *)target)->keeps_root = true;
}

static const struct option_spec command_option_specs[] = {
    {"keep-root", 0, NULL, "run COMMAND as root, not as the user who called sudo", read_keep_root,
     NULL},
    {0},
};

const struct option_group record_option_groups[] = {
    SCOPE_GROUP(struct record_options, capture),
    {"Command", command_option_specs, 0},
    {"Length", duration_option_specs, offsetof(struct record_options, duration)},
    {"Output", output_option_specs, offsetof(struct record_options, output)},
    EVENT_GROUP(struct record_options, capture),
    TUNING_GROUP(struct record_options, capture),
    {0},
};

bool record_options_read(int count, char **words, struct record_options *options)
{
    *options = (struct record_options){.output.path = DEFAULT_PROFILE};
    struct arguments arguments;
    if (!arguments_read(&record_command, count, words, options, &arguments))
        return false;
    options->command = arguments.operands;
    options->wants_help = arguments.wants_help;
    capture_arguments_complete(&options->capture, RECORD_EVENTS);
    return true;
}

void record_options_free(struct record_options *options)
{
    capture_arguments_free(&options->capture);
}
