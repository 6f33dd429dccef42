/* Finds EventPipe's writers of the runtime's events, for a runtime that is built without LTTng. */
#pragma once

#include "formats/machine_code/code_file.h"
#include "runtimes/coreclr/tracepoints.h"

/* They take the same arguments as LTTng's, and are called at the same times. */
void event_pipe_find_writers(const struct code_file *file, struct tracepoints *found);
