#include "cli/survey_output.h"

#include "base/message.h"

#include <signal.h>

bool survey_read_json(const char *nothing, void *target)
{
    (void)nothing;
    return ((struct survey_choice *)target)->is_json = true;
}

/* With `-o -`, that is all that it prints. */
static bool prints(const struct survey_choice *choice)
{
    return !choice->file.path || !output_is_standard(choice->file.path);
}

bool survey_output_open(struct survey_output *output, const struct survey_choice *choice)
{
    enum report_format usual = prints(choice) ? FORMAT_PPROF : FORMAT_TEXT;
    *output = (struct survey_output){choice, {.stream = -1}, {.stream = -1}};
    signal(SIGPIPE, SIG_IGN);
    return (!choice->file.path ||
            output_open(&output->file, choice->file.path, output_format(&choice->file, usual))) &&
           (!prints(choice) || output_open(&output->standard, "-", FORMAT_TEXT));
}

static bool write_to(struct output *output, const struct profile *profile, size_t top,
                     json_writer *write_json)
{
    SCOPED_BUFFER(bytes);
    struct report_options options = {.top = top};
    output_suit_terminal(output->stream, &options);
    if (write_json)
        write_json(profile, &bytes);
    else
        export_profile(output->format, profile, &options, &bytes);
    return bytes.failed ? fail("out of memory") : output_write(output, buffer_span(&bytes));
}

bool survey_output_write(struct survey_output *output, const struct profile *profile,
                         json_writer *write_json)
{
    const struct survey_choice *choice = output->choice;
    write_json = choice->is_json ? write_json : NULL;
    bool is_done = !choice->file.path || write_to(&output->file, profile, choice->top,
                                                  prints(choice) ? NULL : write_json);
    return (!prints(choice) || write_to(&output->standard, profile, choice->top, write_json)) &&
           is_done;
}

void survey_output_close(struct survey_output *output)
{
    output_close(&output->file);
    output_close(&output->standard);
}
