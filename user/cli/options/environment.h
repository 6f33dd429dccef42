/* Options from variables: --push-user is DOTPROF_PUSH_USER. */
#pragma once

#include "base/intern.h"
#include "cli/options/arguments.h"

/*
 * Reads the options that are not among those `given` on the command line. Their texts live in
 * `texts`. Says what is wrong on failure.
 */
bool environment_read(const struct command_spec *command, uint64_t given, void *options,
                      struct intern *texts);
