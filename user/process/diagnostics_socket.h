/* Connects to a .NET process's diagnostics socket, and to no other. */
#pragma once

#include "process/process.h"

/*
 * A non-blocking descriptor, or a negative errno: -ENOENT if the process listens on no such socket,
 * -ENOTSOCK if its path is gone, -EPERM if another process answers there.
 */
int diagnostics_socket_connect(const struct process *process);
