#include "base/clock.h"
#include "base/stderr_queue.h"
#include "base/text.h"
#include "capture/capture.h"
#include "cli/command.h"
#include "cli/commands.h"
#include "cli/confinement.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "cli/options/record_options.h"
#include "cli/output.h"
#include "cli/preflight.h"
#include "cli/stop_conditions.h"
#include "runtimes/runtimes.h"
#include "system/file.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#define PROGRESS_INTERVAL (250 * MILLISECOND)
#define CLEAR_LINE "\r\033[K"

static void announce(const struct record_options *options)
{
    SCOPED_BUFFER(length);
    if (options->duration) {
        buffer_add_text(&length, "for ");
        text_add_duration(&length, options->duration);
    } else if (options->command) {
        buffer_add_text(&length, "until the command ends");
    } else {
        buffer_add_text(&length, "until Ctrl-C");
    }
    say("recording %s", buffer_text(&length));
    if (options->command) /* whose own output should come after that */
        stderr_queue_flush();
}

static void show_progress(const struct capture *capture, int64_t elapsed, int64_t duration)
{
    struct capture_progress progress = capture_progress(capture);
    SCOPED_BUFFER(line);
    buffer_printf(&line, CLEAR_LINE "%.1f s", (double)elapsed / SECOND);
    if (duration)
        buffer_printf(&line, " of %.1f", (double)duration / SECOND);
    buffer_printf(&line, ", processes: %zu, distinct stacks: %zu", progress.processes,
                  progress.stacks);
    stderr_queue_add(buffer_span(&line), TEXT_PASSING);
}

static void run_to_the_end(struct capture *capture, const struct record_options *options,
                           struct stop_conditions *stop)
{
    /* A command's own output would be garbled by the line. */
    bool shows_progress = isatty(STDERR_FILENO) && !options->command;
    int64_t start = clock_now(),
            deadline = options->duration ? start + options->duration : INT64_MAX;
    for (int64_t now = start, shown = 0; now < deadline && !stop_conditions_check(stop);
         now = clock_now()) {
        if (shows_progress && now - shown >= PROGRESS_INTERVAL) {
            show_progress(capture, now - start, options->duration);
            shown = now;
        }
        capture_step(capture, deadline, stop->fd);
    }
    if (shows_progress) {
        stderr_queue_add(span_from(CLEAR_LINE), TEXT_RESULT);
        stderr_queue_flush(); /* the profile may go to the same terminal */
    }
}

static void show_summary(const struct profile *profile)
{
    SCOPED_BUFFER(summary);
    struct report_options options = {0};
    output_suit_terminal(STDERR_FILENO, &options);
    export_profile(FORMAT_TEXT, profile, &options, &summary);
    stderr_queue_add(span_from("\n"), TEXT_RESULT);
    stderr_queue_add(summary.failed ? span_from("No summary: out of memory.\n")
                                    : buffer_span(&summary),
                     TEXT_RESULT);
    stderr_queue_add(span_from("\n"), TEXT_RESULT);
}

static bool deliver(const struct profile *profile, struct output *output)
{
    SCOPED_BUFFER(bytes);
    struct report_options options = {0};
    output_suit_terminal(output->stream, &options);
    export_profile(output->format, profile, &options, &bytes);
    bool is_written = bytes.failed ? fail("out of memory while writing the profile")
                                   : output_write(output, buffer_span(&bytes));
    if (!is_written && !bytes.failed)
        output_rescue(output, buffer_span(&bytes));
    if (output->format != FORMAT_TEXT || !isatty(output->stream))
        show_summary(profile);
    if (is_written && output->stream < 0 && output->format == FORMAT_PPROF)
        say("wrote %s; for a flame graph: dotprof report -o flame.html %s", output->path,
            output->path);
    else if (is_written && output->stream < 0)
        say("wrote %s", output->path);
    return is_written;
}

/* False if dotprof failed, as opposed to the command. */
static bool record(const struct record_options *options, struct output *output,
                   struct command *command)
{
    /* The command is forked by now, and inherits none of this. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);

    /* However many descriptors the capture takes, the profile gets this one. */
    SCOPED_FD spare = open("/", O_PATH | O_CLOEXEC);
    struct stop_conditions stop;
    struct profile profile = {0};
    struct capture *capture = stop_conditions_open(&stop, &options->capture.scope)
                                  ? capture_start(&options->capture, stop.fd)
                                  : NULL;
    bool is_done = capture != NULL;
    if (capture) {
        announce(options);
        bool runs = !command->pid || command_release(command);
        if (runs)
            run_to_the_end(capture, options, &stop);
        capture_finish(capture, &profile);
        close_fd(&spare);
        is_done = !runs || deliver(&profile, output);
        capture_free(capture);
        if (runs && !stop_conditions_check(&stop) && stop_conditions_command_runs(&stop))
            say("waiting for the command to end");
        stop_conditions_await_command(&stop);
        /* A slow reader gets the whole summary, unless dotprof is told to end. */
        while (!stop.is_signalled && stderr_queue_flush())
            stop_conditions_check(&stop);
    }
    stop_conditions_close(&stop);
    profile_free(&profile);
    return is_done;
}

static int run(struct record_options *options)
{
    struct output output = {.stream = -1};
    struct command command = {0};
    int status = STATUS_FAILED;
    runtimes_prepare_launch(options->command, options->capture.events);
    if (preflight_check(&options->capture) &&
        output_open(&output, options->output.path, output_format(&options->output, FORMAT_PPROF)) &&
        (!options->command || command_fork(&command, options->command, options->keeps_root,
                                           output_is_standard(output.path)))) {
        options->capture.scope.command_pid = command.pid;
        options->capture.scope.command_name = options->command ? options->command[0] : NULL;
        bool is_done = confine(&options->capture, (struct needs){.writes_files = true}) &&
                       record(options, &output, &command);
        output_close(&output);
        status = command.pid ? command_wait(&command) : STATUS_DONE;
        status = is_done ? status : STATUS_FAILED;
    }
    output_close(&output);
    return status;
}

static int record_main(int count, char **arguments)
{
    struct record_options options;
    int status = STATUS_USAGE;
    if (record_options_read(count, arguments, &options))
        status = options.wants_help ? help_print(&record_command) : run(&options);
    record_options_free(&options);
    return status;
}

const struct command_spec record_command = {
    .name = "record",
    .usage = "[OPTIONS] [-- COMMAND...]",
    .summary = "Show where CPU time goes, who induces .NET GCs and who allocates",
    .examples = "dotprof --duration 10\n"
                "dotprof --comm Shop --events gc,alloc --duration 1m\n"
                "dotprof --pid 1234 --duration 30s -o flame.html\n"
                "dotprof -o build.pb.gz -- dotnet build\n",
    .groups = record_option_groups,
    .operands = OPERANDS_COMMAND,
    .run = record_main,
};
