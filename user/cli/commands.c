#include "cli/commands.h"

const struct command_spec *commands_at(size_t index)
{
    static const struct command_spec *const commands[] = {
        &record_command,  &threads_command,    &heap_command,  &watch_command,
        &serve_command,   &report_command,     &diff_command,  &doctor_command,
        &symbols_command, &completion_command, &manual_command};
    return index < COUNT_OF(commands) ? commands[index] : NULL;
}

const struct command_spec *commands_find(const char *name)
{
    const struct command_spec *command;
    for (size_t i = 0; (command = commands_at(i)) && strcmp(command->name, name) != 0;)
        i++;
    return command;
}
