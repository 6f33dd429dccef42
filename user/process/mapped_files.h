/* Finds the very file that a process has mapped, even if it was replaced or deleted. */
#pragma once

#include "process/module.h"
#include "system/guarded_file.h"

/* All that is needed of the process. It owns nothing. */
struct mapping_place {
    int directory, root; /* or -1 */
    bool is_at_risk;
    const struct mapping *mapping;
};

/* 0, or a negative errno. Any thread may call it. */
int mapped_files_locate(struct guard guard, struct mapping_place place, struct located_file *file);

/* Sets the mapping's module, or NULL. If it may be had later, the mapping stays unopened. */
struct module *modules_open(struct modules *modules, struct process *process,
                            struct mapping *mapping);
/* The same, with a short wait for a remote file's copy. */
struct module *modules_open_soon(struct modules *modules, struct process *process,
                                 struct mapping *mapping);
/* A file in the process's root that it may not have mapped; or NULL. */
struct module *modules_open_path(struct modules *modules, struct process *process,
                                 const char *path);
