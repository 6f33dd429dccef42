/* CoreCLR: libcoreclr.so, or a single-file host that contains it. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_family coreclr_family;

/* For this folder. */

enum {
    FIRST_READABLE = 6, /* the version from which its memory is read */
};

bool coreclr_is_in(const struct module *module);
bool coreclr_is_standalone_gc(const struct module *module);
planner coreclr_plan;
extern const struct module_data_kind coreclr_findings;
void coreclr_add_likely_files(struct span program, struct intern *paths);
extern const struct code_namer coreclr_namer, old_coreclr_namer;
