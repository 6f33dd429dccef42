/* Each returns an exit status. */
#pragma once

#include "cli/arguments.h"

int help_print(const struct command_spec *command);
int help_print_version(void);
