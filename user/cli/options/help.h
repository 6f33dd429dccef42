/* Each returns an exit status. */
#pragma once

#include "base/buffer.h"
#include "cli/options/arguments.h"

#define DOTPROF_SUMMARY "a system-wide eBPF profiler that understands .NET"

int help_print(const struct command_spec *command);
/* Every command, and the options of record. */
int help_print_overview(void);
int help_print_version(void);
/* To standard output; says why not. */
int help_print_text(const struct buffer *text);
