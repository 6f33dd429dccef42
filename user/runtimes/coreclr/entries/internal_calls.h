/* The tables of the functions that the core library calls in the runtime: QCalls and FCalls. */
#pragma once

#include "runtimes/coreclr/entries/entry_names.h"
#include "runtimes/coreclr/entries/table_file.h"

void qcalls_add(const struct code_file *file, struct entry_names *names);
/* Returns the name of the FCall that allocates strings, whose function is chosen at start-up. */
struct entry_name fcalls_add(const struct code_file *file, struct entry_names *names);
