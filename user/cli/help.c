#include "cli/help.h"

#include "base/buffer.h"
#include "cli/exit_status.h"

#include <stdio.h>

static int print(const char *text)
{
    return fputs(text, stdout) >= 0 && fflush(stdout) == 0 ? STATUS_DONE : STATUS_FAILED;
}

int help_print(const struct command_spec *command)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text, "Usage: dotprof %s %s\n\n%s\n", command->name, command->usage,
                  command->summary);
    OPTIONS_FOR_EACH (option, group, command) {
        if (option == group->options)
            buffer_printf(&text, "\n%s:\n", group->title);
        buffer_printf(&text, "  --%s %s\n      %s\n", option->name,
                      option->value ? option->value : "", option->help);
    }
    buffer_printf(&text, "\nExamples:\n%s", command->examples);
    return print(buffer_text(&text));
}

int help_print_version(void)
{
    return print("dotprof 0.1.0\n");
}
