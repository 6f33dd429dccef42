/* Connects to a .NET process's diagnostics socket, and to no other. */
#pragma once

#include "process/process.h"

/*
 * An O_PATH descriptor, or a negative errno: -ENOENT if the process listens on no such socket,
 * -ENOTSOCK if its path is gone.
 */
int diagnostics_socket_locate(const struct process *process);
/* A non-blocking descriptor, or such an errno; -EPERM if another process answers there. */
int diagnostics_socket_connect(const struct process *process);
