/*
 * Nothing can kill a process that the freezer of cgroup v1 holds, as after `docker pause`. Where
 * that freezer exists, the relay's death is therefore not enough. A time-out on the runtime's end
 * of each connection makes a write that waits for the relay fail, and the runtime then ends the
 * session.
 */
#pragma once

#include "process/process.h"

/* Sets it on all of the relay's connections to a process, if need be. 0, or a negative errno. */
int send_timeout_set(const struct process *process);
