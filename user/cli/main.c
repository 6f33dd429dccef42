#include "base/stderr_queue.h"
#include "cli/commands.h"
#include "cli/exit_status.h"
#include "cli/options/help.h"
#include "cli/options/suggestion.h"
#include "system/workers.h"

#include <unistd.h>

/* False, having said nothing, if no command is like the word. */
static bool suggest_command(const char *word)
{
    struct suggestion suggestion = suggestion_for(span_from(word));
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)); i++)
        suggestion_offer(&suggestion, span_from(command->name));
    suggestion_offer(&suggestion, span_from("help"));
    suggestion_offer(&suggestion, span_from("--version"));
    if (suggestion.best.size)
        say("unknown command '%s'; did you mean dotprof %.*s? To profile a program, put -- before "
            "it",
            word, SPAN_ARGS(suggestion.best));
    return suggestion.best.size > 0;
}

static int help(const char *topic)
{
    if (!topic || topic[0] == '-' || strcmp(topic, "help") == 0)
        return help_print_overview();
    const struct command_spec *command = commands_find(topic);
    if (command)
        return help_print(command);
    if (!suggest_command(topic))
        say("unknown command '%s'; dotprof --help lists them", topic);
    return STATUS_USAGE;
}

static int run(int count, char **arguments)
{
    const char *first = count > 1 ? arguments[1] : "";
    if (strcmp(first, "--version") == 0)
        return help_print_version();
    if (strcmp(first, "--help") == 0 || strcmp(first, "-h") == 0)
        return help_print_overview();
    if (strcmp(first, "help") == 0)
        return help(arguments[2]);
    const struct command_spec *command = commands_find(first);
    if (command)
        return command->run(count - 1, arguments + 1);
    if (first[0] != '-' && span_ends_with(span_from(first), ".pb.gz")) {
        say("unexpected '%s'; did you mean dotprof report %s?", first, first);
        return STATUS_USAGE;
    }
    if (first[0] != '-' && suggest_command(first))
        return STATUS_USAGE;
    return record_command.run(count, arguments);
}

int main(int count, char **arguments)
{
    int status = run(count, arguments);
    if (!workers_are_running())
        return status;
    stderr_queue_flush();
    _exit(status); /* a stuck worker must not meet the libraries' clean-up */
}
