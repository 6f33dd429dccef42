/* The man page, in roff. */
#include "base/cursor.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"

static const char head[] = ".TH DOTPROF 1 \"\" \"dotprof " DOTPROF_VERSION "\" \"User Commands\"\n"
                           ".nh\n.ad l\n"
                           ".SH NAME\n"
                           "dotprof \\- " DOTPROF_SUMMARY "\n";

static const char description[] =
    ".SH DESCRIPTION\n"
    "dotprof shows where CPU time goes, which code makes .NET collect garbage and which code\n"
    "allocates, with managed, native and kernel frames in one stack.\n"
    "A service needs no restart and no environment variable, and nothing is loaded into it.\n"
    ".PP\n"
    "With no command, dotprof runs \\fBrecord\\fR.\n"
    "Capturing needs root; reading a profile does not.\n"
    "Data goes to standard output, and everything else to standard error.\n"
    "Every command takes \\fB\\-h\\fR or \\fB\\-\\-help\\fR, and\n"
    "\\fBdotprof \\-\\-version\\fR prints the version.\n"
    ".SH COMMANDS\n";

static const char tail[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nDone.\n"
    ".TP\n1\nFailed, or \\fBdiff \\-\\-fail\\-above\\fR found more growth than it allows.\n"
    ".TP\n2\nWrong usage.\n"
    ".PP\n"
    "With \\fB\\-\\-\\fR \\fICOMMAND\\fR, the status is that command's, unless dotprof itself\n"
    "failed: 126 or 127 if it could not be run, and 128 + N if signal N ended it.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B NO_COLOR\nIf it is set and not empty, text has no colour, even on a terminal.\n"
    ".TP\n.B DOTPROF_DEBUG\nSet to 1, it shows libbpf's messages and the verifier's log.\n"
    ".TP\n.B CURL_CA_BUNDLE\nA file of certificates to trust for HTTPS, in place of the system's.\n"
    ".TP\n.BI DOTPROF_ OPTION\nStands for an option of \\fBserve\\fR that the command line lacks,\n"
    "such as DOTPROF_PUSH_INTERVAL for \\fB\\-\\-push\\-interval\\fR.\n"
    ".SH FILES\n"
    ".TP\n.I dotprof.pb.gz\nThe profile that \\fBrecord\\fR writes and \\fBreport\\fR reads, "
    "unless another is named.\n"
    ".TP\n.I /var/cache/dotprof\nDownloaded symbols.\n"
    ".SH SEE ALSO\n"
    ".BR perf (1),\n.BR bpftool (8)\n";

/* So that it prints as it stands, and can be pasted into a shell. */
static void add_escaped(struct buffer *out, const char *before, struct span text, const char *after)
{
    static const char *const escapes[UINT8_MAX + 1] = {
        ['-'] = "\\-",   ['\\'] = "\\e",  ['\''] = "\\(aq", ['`'] = "\\(ga",
        ['^'] = "\\(ha", ['~'] = "\\(ti", ['\n'] = " "};
    buffer_printf(out, "%s\\&", before);
    for (size_t i = 0; i < text.size; i++) {
        const char *escape = escapes[(uint8_t)text.data[i]];
        buffer_add(out, escape ? span_from(escape) : SPAN_OF(text.data[i]));
    }
    buffer_add_text(out, after);
}

static void add_usage(struct buffer *out, const struct command_spec *command)
{
    add_escaped(out, "\\fBdotprof ", span_from(command->name), "\\fR");
    add_escaped(out, " ", span_from(command->usage), "\n.br\n");
}

static void add_option(struct buffer *out, const struct option_spec *option)
{
    buffer_add_text(out, ".TP\n");
    if (option->letter)
        buffer_printf(out, "\\fB\\-%c\\fR, ", option->letter);
    add_escaped(out, "\\fB\\-\\-", span_from(option->name), "\\fR");
    if (option->value)
        add_escaped(out, " \\fI", span_from(option->value), "\\fR");
    add_escaped(out, "\n", span_from(option->help), "\n");
}

static void add_command(struct buffer *out, const struct command_spec *command)
{
    buffer_printf(out, ".SS %s\n", command->name);
    add_usage(out, command);
    add_escaped(out, "", span_from(command->summary), ".\n");
    const char *title = "";
    OPTIONS_FOR_EACH (option, group, command) {
        if (strcmp(title, group->title) != 0)
            add_escaped(out, ".PP\n", span_from(title = group->title), ":\n");
        add_option(out, option);
    }
    buffer_add_text(out, ".PP\nExamples:\n");
    for (struct cursor lines = cursor_over(span_from(command->examples)); cursor_left(&lines);)
        add_escaped(out, ".IP \"\" 4\n", cursor_line(&lines), "\n");
}

static int manual_main(int count, char **words)
{
    struct arguments arguments;
    if (!arguments_read(&manual_command, count, words, NULL, &arguments))
        return STATUS_USAGE;
    if (arguments.wants_help)
        return help_print(&manual_command);
    SCOPED_BUFFER(page);
    const struct command_spec *command;
    buffer_printf(&page, "%s.SH SYNOPSIS\n", head);
    for (size_t i = 0; (command = commands_at(i)); i++)
        add_usage(&page, command);
    buffer_add_text(&page, description);
    for (size_t i = 0; (command = commands_at(i)); i++)
        add_command(&page, command);
    buffer_add_text(&page, tail);
    return help_print_text(&page);
}

const struct command_spec manual_command = {
    .name = "manual",
    .usage = "",
    .summary = "Print the man page",
    .examples = "dotprof manual | man -l -\n",
    .run = manual_main,
};
