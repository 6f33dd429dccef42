/* Finds a .NET process's diagnostics socket. */
#pragma once

#include "process/process.h"
#include "system/guarded_file.h"

/*
 * 0, or a negative errno: -ENOENT if the process listens on no such socket, -ENOTSOCK if its path
 * is gone. The caller closes the file.
 */
int diagnostics_socket_locate(const struct process *process, struct located_file *file);
