/* The deps.json of an application or a framework: its assemblies, and where each came from. */
#pragma once

#include "base/span.h"

enum {
    MAX_DEPS_JSON_SIZE = 4 << 20,
};

/* `file` has no directory. It is built from a project, or else it comes from a package. */
typedef void deps_json_visitor(void *context, struct span file, bool is_project);

/* False if it is no such file. A plain reference to an assembly says nothing, and is left out. */
bool deps_json_read(struct span bytes, deps_json_visitor *visit, void *context);
