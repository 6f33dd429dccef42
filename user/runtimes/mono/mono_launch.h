/* The `mono` program: its arguments, and its environment when dotprof starts it. */
#pragma once

#include "base/span.h"

bool mono_is_launcher(struct span program);
/* From the NUL-separated arguments of `mono [OPTIONS] path/App.exe`; or empty. */
struct span mono_application_name(struct span arguments);
/* Gives it frame pointers, and has it load dotprof's module with what a set of events needs. */
void mono_launch_prepare(unsigned events);
