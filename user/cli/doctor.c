#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/capture_arguments.h"
#include "cli/options/help.h"
#include "doctor/verdicts.h"
#include "system/file.h"

#include <errno.h>
#include <unistd.h>

struct doctor_options {
    struct capture_options capture;
    bool is_json;
};

static bool run(struct doctor_options *options)
{
    SCOPED_BUFFER(text);
    struct examination examination = {0};
    capture_arguments_complete(&options->capture, "all");
    if (!scope_arguments_resolve(&options->capture.scope))
        return false;
    bool is_whole = examination_run(&examination, &options->capture);
    (options->is_json ? verdicts_add_json : verdicts_add_text)(&text, &examination);
    VECTOR_FREE(&examination.processes);
    int error = text.failed ? -ENOMEM : file_write_all(STDOUT_FILENO, buffer_span(&text));
    if (error)
        return fail("cannot write the findings: %s", strerror(-error));
    return is_whole && !examination_is_blocked(&examination);
}

static int doctor_main(int count, char **words)
{
    struct doctor_options options = {0};
    struct arguments arguments;
    int status = STATUS_USAGE;
    if (arguments_read(&doctor_command, count, words, &options, &arguments))
        status = arguments.wants_help ? help_print(&doctor_command)
                 : run(&options)      ? STATUS_DONE
                                      : STATUS_FAILED;
    capture_arguments_free(&options.capture);
    return status;
}

static bool switch_on(const char *nothing, void *is_on)
{
    (void)nothing;
    return *(bool *)is_on = true;
}

static const struct option_spec option_specs[] = {
    {"json", 0, NULL, "print one JSON object", switch_on, NULL},
    {0},
};

static const struct option_group option_groups[] = {
    SCOPE_GROUP(struct doctor_options, capture),
    {"Output", option_specs, offsetof(struct doctor_options, is_json)},
    {0},
};

const struct command_spec doctor_command = {
    .name = "doctor",
    .usage = "[OPTIONS]",
    .summary = "Check this machine and each .NET process, and say how to fix what does not work",
    .examples = "dotprof doctor\n"
                "dotprof doctor --comm Shop --json\n",
    .groups = option_groups,
    .run = doctor_main,
};
