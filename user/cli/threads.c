#include "report/threads/threads.h"
#include "capture/capture.h"
#include "cli/commands.h"
#include "cli/confinement.h"
#include "cli/exit_status.h"
#include "cli/options/capture_arguments.h"
#include "cli/options/help.h"
#include "cli/preflight.h"
#include "cli/stop_conditions.h"
#include "cli/survey_output.h"

enum {
    FREQUENCY = 499, /* for the threads that are on a CPU */
    SMALL_MAP = 64,  /* no stack is counted */
};

struct threads {
    struct capture_options capture;
    struct survey_choice output;
};

static bool survey(const struct capture_options *options, struct profile *profile)
{
    struct stop_conditions stop;
    struct capture *capture =
        stop_conditions_open(&stop, &options->scope) ? capture_start(options, stop.fd) : NULL;
    if (capture)
        capture_survey_threads(capture, profile);
    capture_free(capture);
    stop_conditions_close(&stop);
    return capture != NULL;
}

static bool has_threads(const struct threads *threads, const struct profile *profile)
{
    return intern_count(&profile->samples) ||
           fail("%s", scope_is_everything(&threads->capture.scope)
                          ? "no .NET process is running; for another process, give --pid"
                          : "no process is in scope; check it against `ps -eo pid,comm,cgroup`");
}

static int run(struct threads *threads)
{
    struct survey_output output = {.file.stream = -1, .standard.stream = -1};
    struct profile profile = {0};
    bool is_done =
        preflight_check(&threads->capture) && survey_output_open(&output, &threads->output) &&
        confine(&threads->capture, (struct needs){.writes_files = threads->output.file.path}) &&
        survey(&threads->capture, &profile) && has_threads(threads, &profile) &&
        survey_output_write(&output, &profile, threads_write_json);
    survey_output_close(&output);
    profile_free(&profile);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

static int threads_main(int count, char **words)
{
    struct threads threads = {
        .capture = {.surveys_threads = true, .frequency = FREQUENCY, .stack_entries = SMALL_MAP}};
    struct arguments arguments;
    int status = STATUS_USAGE;
    if (arguments_read(&threads_command, count, words, &threads, &arguments)) {
        capture_arguments_complete(&threads.capture, "cpu,offcpu");
        status = arguments.wants_help ? help_print(&threads_command) : run(&threads);
    }
    capture_arguments_free(&threads.capture);
    return status;
}

static const struct option_spec json_specs[] = {
    {"json", 0, NULL, "print JSON, with every frame of every thread", survey_read_json, NULL},
    {0},
};

static const struct option_spec file_specs[] = {
    {"output", 'o', "FILE",
     "also write a profile of the threads to this file; an ending such as .html chooses the format",
     output_read_path, NULL},
    {"format", 0, "FORMAT", "of that file, one of:" FORMAT_NAMES, output_read_format,
     &FORMAT_NAMES[1]},
    {0},
};

static const struct option_group option_groups[] = {
    SCOPE_GROUP(struct threads, capture),
    {"Output", json_specs, offsetof(struct threads, output)},
    {"File", file_specs, offsetof(struct threads, output.file)},
    TUNING_GROUP(struct threads, capture),
    {0},
};

const struct command_spec threads_command = {
    .name = "threads",
    .usage = "[OPTIONS]",
    .summary = "Show what each thread and pending request is doing now, and find deadlocks",
    .examples = "dotprof threads\n"
                "dotprof threads --comm Shop -o hang.pb.gz\n"
                "dotprof threads --pid 1234 --json | jq '.processes[].deadlocks'\n",
    .groups = option_groups,
    .run = threads_main,
};
