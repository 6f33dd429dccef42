/*
 * Copies into memory the files that processes have mapped from remote file systems. Workers do it,
 * apart for each file system, so that one which has stopped answering holds up no other.
 */
#pragma once

#include "process/module.h"

/*
 * Sets the mapping's module, and returns 0; or a negative errno, -EINPROGRESS until the copy is
 * there. With `waits`, it gives a new copy a moment, if it has not waited much of late.
 */
int remote_files_open(struct modules *modules, const struct process *process,
                      struct mapping *mapping, bool waits);
/* Forgets the processes and the modules that have gone; or all, with `ends`. */
void remote_files_sweep(struct modules *modules, bool ends);
