/* How the runtimes' own parts are named in profiles. Reports need this for stored files too. */
#pragma once

#include "base/span.h"

/* `name` is a frame's, and `file` the last part of its file's path. */
bool frame_is_runtimes_own(struct span name, struct span file);
/* A function of a stripped runtime that dotprof has recognised. */
bool frame_is_entry(struct span name);
bool frame_is_collector(struct span name);
bool frame_is_compiler(struct span name, struct span file);
/* For a name or a file: whether it is of the class library that comes with a runtime. */
bool frame_is_class_library(struct span text);
