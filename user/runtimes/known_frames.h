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
/* For a managed frame: whether it is of a well-known library, by its names alone. */
bool frame_is_library(struct span name, struct span file);
/* A stub, code that was made at run time, or the matcher of a regular expression. */
bool frame_is_generated(struct span name);
/* Either of those. */
bool frame_is_framework(struct span name, struct span file);
bool frame_is_stub(struct span name);
#define HANDLER_MARK " [handler]"
/* The application's method that handles a request, put into a stack that lacks it. */
bool frame_is_handler(struct span name);
/* Code that was compiled from an expression tree. */
bool frame_is_compiled_lambda(struct span name);

/* The runtime's native function that managed code calls to throw. */
bool frame_is_thrower(struct span name);
/* The class library's code that carries out a throw, and the part of it that raises one again. */
bool frame_is_dispatcher(struct span name);
bool frame_is_rethrower(struct span name);

/* For a path, or its last part. */
bool file_is_managed(struct span file);
/* For a thread's name: whether it compiles hot methods again, in the background. */
bool thread_is_for_tiering(const char *thread);
bool thread_is_pool_worker(struct span thread);
bool thread_is_for_sessions(struct span thread);
bool thread_is_collector(const char *thread);

/* Stand for the holders of objects that have no path of their own. */
#define UNKNOWN_HOLDER "[holder unknown]"
#define OTHER_HOLDERS "[other holders]"
#define UNREAD_HOLDERS "[holders not read]"
#define CUT_HOLDERS "[more holders]" /* the end of a path that is too long */
