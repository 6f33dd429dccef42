/* Every command. */
#pragma once

#include "cli/options/arguments.h"

extern const struct command_spec record_command, watch_command, threads_command, heap_command,
    serve_command, report_command, diff_command, doctor_command, symbols_command,
    completion_command, manual_command;

/* In the order of the help; NULL after the last. */
const struct command_spec *commands_at(size_t index);
/* Or NULL. */
const struct command_spec *commands_find(const char *name);
