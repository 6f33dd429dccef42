/* What ends a capture besides its duration: a signal, or the end of the processes it is for. */
#pragma once

#include "capture/scope.h"

struct endings {
    int fd; /* readable when endings_check has something to see */
    int signals;
    VECTOR(int) processes;
    size_t running;
    int command_pid;
    bool is_signalled;
};

/* From here on SIGINT, SIGTERM and SIGHUP only end the capture. The caller closes it either way. */
bool endings_open(struct endings *endings, const struct scope *scope);
void endings_close(struct endings *endings);
/* Whether the capture is over. */
bool endings_check(struct endings *endings);
/* Returns when the command has exited, passing signals on to it meanwhile. */
void endings_await_command(struct endings *endings);
bool endings_command_runs(const struct endings *endings);
