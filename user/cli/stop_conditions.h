/* What ends a capture besides its duration: a signal, or the end of the processes it is for. */
#pragma once

#include "capture/scope.h"

struct stop_conditions {
    int fd; /* readable when stop_conditions_check has something to see */
    int signals;
    VECTOR(int) processes;
    size_t running;
    int command_pid;
    bool is_signalled;
};

/* From here on SIGINT, SIGTERM and SIGHUP only end the capture. The caller closes it either way. */
bool stop_conditions_open(struct stop_conditions *stop, const struct scope *scope);
void stop_conditions_close(struct stop_conditions *stop);
/* Whether the capture is over. */
bool stop_conditions_check(struct stop_conditions *stop);
/* Returns when the command has exited, passing signals on to it meanwhile. */
void stop_conditions_await_command(struct stop_conditions *stop);
bool stop_conditions_command_runs(const struct stop_conditions *stop);
