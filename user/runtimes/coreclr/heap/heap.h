/* CoreCLR's part of `dotprof heap`. */
#pragma once

#include "runtimes/runtime.h"

const char *coreclr_check_heap(struct process *process, struct mapped_module file);
void coreclr_read_heap(struct process_names *names, struct heap_query *query);
