#include "report/memory/heap.h"
#include "base/stderr_queue.h"
#include "base/text.h"
#include "base/values.h"
#include "capture/heap/heap_survey.h"
#include "cli/commands.h"
#include "cli/confinement.h"
#include "cli/exit_status.h"
#include "cli/options/capture_arguments.h"
#include "cli/options/help.h"
#include "cli/stop_conditions.h"
#include "cli/survey_output.h"
#include "report/quantity.h"

#include <poll.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"
#define LOG_INTERVAL (5 * SECOND) /* of the progress, where there is no terminal */

enum {
    LEAST_MEMORY = 32 << 20,
    MAX_TOP = 1000000,
};

struct heap_call {
    struct capture_options capture;
    struct survey_choice output;
    int64_t duration;
    uint64_t most_memory;
    struct stop_conditions stop;
    int64_t logged_at;
};

static void show(const char *text)
{
    SCOPED_BUFFER(line);
    buffer_add_text(&line, CLEAR_LINE);
    text_add_printable(&line, span_from(text));
    if (isatty(STDERR_FILENO))
        stderr_queue_add(buffer_span(&line), *text ? TEXT_PASSING : TEXT_RESULT);
}

static bool may_go_on(void *context, struct heap_progress progress)
{
    static const char *const phases[] = {[HEAP_COUNTING] = "counting",
                                         [HEAP_WAITING] = "waiting for a GC",
                                         [HEAP_TRACING] = "finding holders",
                                         [HEAP_NAMING] = "naming"};
    struct heap_call *heap = context;
    SCOPED_BUFFER(line);
    buffer_printf(&line, "%s (pid %d): %s", process_name(progress.process), progress.process->pid,
                  phases[progress.phase]);
    if (progress.all && progress.phase != HEAP_NAMING)
        buffer_printf(
            &line, ", %s of %s",
            quantity_of((double)(progress.done < progress.all ? progress.done : progress.all),
                        "bytes")
                .text,
            quantity_of((double)progress.all, "bytes").text);
    show(buffer_text(&line));
    if (!isatty(STDERR_FILENO) && clock_now() - heap->logged_at >= LOG_INTERVAL) {
        say("%s", buffer_text(&line));
        heap->logged_at = clock_now();
    }
    stop_conditions_check(&heap->stop);
    return !heap->stop.is_signalled;
}

static size_t take(struct heap_call *heap, struct heap_survey *survey)
{
    heap->logged_at = clock_now();
    size_t count = heap_survey_take(survey);
    show("");
    return count;
}

/* A signal only ends the wait. */
static void await_growth(struct heap_call *heap, int64_t end)
{
    SCOPED_BUFFER(length);
    text_add_duration(&length, heap->duration);
    say("took a first census; the second comes %s after its start, or at Ctrl-C",
        buffer_text(&length));
    for (int64_t left; (left = end - clock_now()) > 0 && !stop_conditions_check(&heap->stop);)
        poll(&(struct pollfd){heap->stop.fd, POLLIN, 0}, 1,
             (int)((left < SECOND ? left : SECOND) / MILLISECOND) + 1);
    heap->stop.is_signalled = false;
}

static bool explain_failure(const struct heap_call *heap, const struct profile *profile)
{
    VECTOR_FOR_EACH (comment, &profile->comments)
        say("%s", profile_string(profile, *comment));
    return !profile->comments.count &&
           fail("%s",
                scope_is_everything(&heap->capture.scope)
                    ? "no .NET process is running, or none that this user may read"
                    : "no .NET process is in scope; check it against `ps -eo pid,comm,cgroup`. For "
                      "other processes, use `dotprof -e native`");
}

static bool survey_heaps(struct heap_call *heap, struct profile *profile)
{
    struct heap_options options = {&heap->capture, heap->most_memory, may_go_on, heap};
    struct heap_survey *survey = heap_survey_open(&options);
    int64_t start = clock_now();
    size_t count = survey ? take(heap, survey) : 0;
    if (count && heap->duration && !heap->stop.is_signalled) {
        await_growth(heap, start + heap->duration);
        take(heap, survey);
    }
    bool has_memory = survey && heap_survey_write(survey, profile);
    heap_survey_free(survey);
    stderr_queue_flush();
    return has_memory ? count || explain_failure(heap, profile) : fail("out of memory");
}

static int run(struct heap_call *heap)
{
    struct survey_output output = {.file.stream = -1, .standard.stream = -1};
    struct profile profile = {0};
    bool is_done = scope_arguments_resolve(&heap->capture.scope) &&
                   survey_output_open(&output, &heap->output) &&
                   confine(&heap->capture, (struct needs){.writes_files = heap->output.file.path,
                                                          .lacks_bpf = true});
    if (is_done) {
        is_done = stop_conditions_open(&heap->stop, &heap->capture.scope) &&
                  survey_heaps(heap, &profile) &&
                  survey_output_write(&output, &profile, heap_write_json);
        stop_conditions_close(&heap->stop);
    }
    survey_output_close(&output);
    profile_free(&profile);
    return is_done ? STATUS_DONE : STATUS_FAILED;
}

static int heap_main(int count, char **words)
{
    struct heap_call heap = {0};
    struct arguments arguments;
    int status = STATUS_USAGE;
    if (arguments_read(&heap_command, count, words, &heap, &arguments)) {
        capture_arguments_complete(&heap.capture, "cpu");
        status = arguments.wants_help ? help_print(&heap_command) : run(&heap);
    }
    capture_arguments_free(&heap.capture);
    return status;
}

static bool read_duration(const char *text, void *target)
{
    return duration_option_specs[0].read(text, &((struct heap_call *)target)->duration);
}

static bool read_memory(const char *text, void *target)
{
    uint64_t *most = &((struct heap_call *)target)->most_memory;
    return (value_read_size(span_from(text), most) && *most >= LEAST_MEMORY) ||
           fail("bad --max-memory '%s': use a size of 32M or more, such as 500M or 4G", text);
}

static bool read_top(const char *text, void *target)
{
    uint64_t count;
    if (!value_read_number(span_from(text), 1, MAX_TOP, &count))
        return fail("bad --top '%s': use a whole number from 1 to %d", text, MAX_TOP);
    ((struct survey_choice *)target)->top = count;
    return true;
}

static const struct option_spec census_specs[] = {
    {"duration", 'd', "TIME",
     "take a second census after this time, such as 30s or 5m, and show what grew", read_duration,
     NULL},
    {"max-memory", 0, "SIZE",
     "the memory that dotprof may take; beyond it, there are no holders (default: half of what is "
     "free, and 2G at most)",
     read_memory, NULL},
    {0},
};

static const struct option_spec print_specs[] = {
    {"top", 0, "N", "list this many types, with whole paths and names", read_top, NULL},
    {"json", 0, NULL, "print JSON, with every type and holder", survey_read_json, NULL},
    {0},
};

static const struct option_spec file_specs[] = {
    {"output", 'o', "FILE",
     "also write a profile of the holders to this file; an ending such as .html chooses the format",
     output_read_path, NULL},
    {"format", 0, "FORMAT", "of that file, one of:" FORMAT_NAMES, output_read_format,
     &FORMAT_NAMES[1]},
    {0},
};

static const struct option_group option_groups[] = {
    SCOPE_GROUP(struct heap_call, capture),
    {"Census", census_specs, 0},
    {"Output", print_specs, offsetof(struct heap_call, output)},
    {"File", file_specs, offsetof(struct heap_call, output.file)},
    {0},
};

const struct command_spec heap_command = {
    .name = "heap",
    .usage = "[OPTIONS]",
    .summary = "Show what is in the managed heap, who holds it, and what grows",
    .examples = "dotprof heap --comm Shop\n"
                "dotprof heap --pid 1234 --duration 1m -o heap.html\n",
    .groups = option_groups,
    .run = heap_main,
};
