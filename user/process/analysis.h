/* Has a worker make a module's data, where that takes long. */
#pragma once

#include "process/module.h"

/*
 * Unless the data is there. It may not point into libelf's handle. module->is_being_analysed is set
 * until module_data gives it at once. Without memory nothing starts, and module_data does the work.
 */
void analysis_start(struct modules *modules, const struct module *module,
                    const struct module_data_kind *kind);
