#include "cli/commands.h"
#include "cli/help.h"

int main(int count, char **arguments)
{
    const char *first = count > 1 ? arguments[1] : "";
    if (strcmp(first, "--version") == 0)
        return help_print_version();
    if (strcmp(first, "help") == 0)
        return help_print(&record_command);
    const struct command_spec *command = commands_find(first);
    return command ? command->run(count - 1, arguments + 1) : record_command.run(count, arguments);
}
