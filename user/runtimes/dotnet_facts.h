/* What `dotprof doctor` says of the runtimes that `dotnet publish` makes, and of their GC. */
#pragma once

#include "runtimes/runtime.h"

/* `path` is that of the runtime's file. */
const char *dotnet_deployment(struct modules *modules, struct process *process, struct span path);
void dotnet_describe_gc(struct modules *modules, struct process *process,
                        struct runtime_facts *facts);
