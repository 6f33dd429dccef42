/* NativeAOT: an executable or a library, with the runtime linked in. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_family native_aot_family;

/* For this folder. */

bool native_aot_is_in(const struct module *module);
planner native_aot_plan;
extern const struct module_data_kind native_aot_findings;
extern const struct code_namer native_aot_namer;
extern const struct file_namer native_aot_file_namer;
