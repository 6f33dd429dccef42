/* The command after "--": forked first, so that it is in scope before it runs. */
#pragma once

#include "system/file.h"

struct command {
    char **arguments;
    int pid;
    int channel;
    const struct file_owner *user; /* whom it runs as; NULL for dotprof's own */
};

/* With keep_output_clear, the command's standard output goes to standard error. */
bool command_fork(struct command *command, char **arguments, bool keep_root,
                  bool keep_output_clear);
/* False, after saying why, if it cannot be run. */
bool command_release(struct command *command);
/* Its exit status, as a shell gives it. A command that was not released exits without running. */
int command_wait(struct command *command);
