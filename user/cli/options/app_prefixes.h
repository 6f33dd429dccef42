/* The option --app, of captures and of reports. */
#pragma once

#include "base/intern.h"

#define APP_HELP                                                                                   \
    "only assemblies or namespaces that start with this are the application's own code; "          \
    "repeatable (default: its projects, by its deps.json and PDBs)"

/* Takes one or a list, and says what is wrong. */
bool app_prefixes_read(struct intern *prefixes, const char *text);
