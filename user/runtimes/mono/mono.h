/* Mono: the mono executable, its library, or a program linked with it. Also the MonoVM of .NET. */
#pragma once

#include "runtimes/runtime.h"

extern const struct runtime_family mono_family;

/* For this folder. */

/* False for MonoVM. */
bool mono_is_in(const struct module *module);
planner mono_plan, mono_vm_plan;
extern const struct code_namer mono_namer, mono_vm_namer;
/* For an assembly that Mono compiled ahead of time. */
extern const struct file_namer mono_image_namer;
