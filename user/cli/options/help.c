#include "cli/options/help.h"

#include "base/cursor.h"
#include "base/version.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "system/file.h"

#include <errno.h>
#include <unistd.h>

enum {
    LINE_WIDTH = 80,
    COMMAND_WIDTH = 14,
    OPTION_WIDTH = 28,
};

int help_print_text(const struct buffer *text)
{
    int error = text->failed ? -ENOMEM : file_write_all(STDOUT_FILENO, buffer_span(text));
    if (error)
        say("cannot write to standard output: %s", strerror(-error));
    return error ? STATUS_FAILED : STATUS_DONE;
}

/* A heading, and next to it a text that wraps within its column. */
static void add_entry(struct buffer *out, struct span heading, size_t indent, const char *text)
{
    buffer_add(out, heading);
    size_t column = heading.size;
    if (column && column + 2 > indent) {
        buffer_add_byte(out, '\n');
        column = 0;
    }
    struct cursor words = cursor_over(span_from(text));
    for (struct span word; (word = cursor_word(&words)).size;) {
        if (column > indent && column + 1 + word.size > LINE_WIDTH) {
            buffer_add_byte(out, '\n');
            column = 0;
        }
        size_t blanks = column <= indent ? indent - column : 1;
        buffer_printf(out, "%*s%.*s", (int)blanks, "", SPAN_ARGS(word));
        column += blanks + word.size;
    }
    buffer_add_byte(out, '\n');
}

static void add_options(struct buffer *out, const struct command_spec *command)
{
    const char *title = "";
    OPTIONS_FOR_EACH (option, group, command) {
        if (strcmp(title, group->title) != 0)
            buffer_printf(out, "\n%s:\n", title = group->title);
        SCOPED_BUFFER(heading);
        if (option->letter)
            buffer_printf(&heading, "  -%c, --%s", option->letter, option->name);
        else
            buffer_printf(&heading, "      --%s", option->name);
        if (option->value)
            buffer_printf(&heading, " %s", option->value);
        add_entry(out, buffer_span(&heading), OPTION_WIDTH, option->help);
        out->failed |= heading.failed;
    }
}

static void add_examples(struct buffer *out, const struct command_spec *command)
{
    buffer_add_text(out, "\nExamples:\n");
    for (struct cursor lines = cursor_over(span_from(command->examples)); cursor_left(&lines);) {
        struct span line = cursor_line(&lines);
        buffer_printf(out, "  %.*s\n", SPAN_ARGS(line));
    }
}

int help_print(const struct command_spec *command)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text, "Usage: dotprof %s%s%s\n\n", command->name, *command->usage ? " " : "",
                  command->usage);
    add_entry(&text, span_from(""), 0, command->summary);
    add_options(&text, command);
    add_examples(&text, command);
    return help_print_text(&text);
}

int help_print_overview(void)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text,
                  "dotprof: " DOTPROF_SUMMARY "\n\n"
                  "Usage: dotprof [record] %s\n"
                  "       dotprof SUBCOMMAND [ARGUMENTS]\n"
                  "       dotprof help [SUBCOMMAND] | --help | --version\n\nCommands:\n",
                  record_command.usage);
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)); i++) {
        SCOPED_BUFFER(heading);
        buffer_printf(&heading, "  %s", command->name);
        add_entry(&text, buffer_span(&heading), COMMAND_WIDTH, command->summary);
        text.failed |= heading.failed;
    }
    buffer_add_text(&text, "\nThe options below are record's. Each command has its own --help.\n");
    add_options(&text, &record_command);
    add_examples(&text, &record_command);
    return help_print_text(&text);
}

int help_print_version(void)
{
    SCOPED_BUFFER(text);
    buffer_add_text(&text, "dotprof " DOTPROF_VERSION "\n");
    return help_print_text(&text);
}
