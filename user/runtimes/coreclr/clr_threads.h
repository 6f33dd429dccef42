/* The runtime's records of its threads. */
#pragma once

#include "base/id_map.h"
#include "runtimes/coreclr/clr.h"

/* Adds each record under the id that the thread has in the process's own namespace. */
void clr_add_threads(const struct clr *clr, struct id_map *threads);
