/* The table of runtimes, and which of them a process runs. */
#pragma once

#include "runtimes/runtime.h"

struct found_runtime {
    const struct runtime *runtime; /* NULL if the process runs none */
    struct mapped_module file;
    struct span path;
};

module_classifier runtimes_classify;

/* From the files that the process has mapped code from. */
struct found_runtime runtime_find(struct modules *modules, struct process *process);
/* Opens few libraries, so it may miss a guest. For the many idle processes of a host. */
struct found_runtime runtime_find_quickly(struct modules *modules, struct process *process);
/* Whether the names of a process's threads show a runtime. `directory` is its own in /proc. */
bool runtimes_show_in_threads(int directory);
/* Asks the arguments of a launcher, such as `dotnet`, for the application's name, until they tell.
 */
void runtimes_find_application(struct process *process);
/* For a command that dotprof is about to start, if any. `events` is a set of enum event_kind. */
void runtimes_prepare_launch(char *const *command, unsigned events);
/* Adds the paths of the program that a shell would run for a name, and of its runtime's files. */
void runtimes_add_likely_files(const char *name, struct intern *paths);

/* That its major version has not been tested, with the remedy; or NULL. */
const char *runtime_version_problem(struct found_runtime found);
/* Why one of the runtime's sources gives this process no names, with the remedy; or NULL. */
const char *runtime_source_problem(struct found_runtime found, struct process *process,
                                   enum name_source source);
