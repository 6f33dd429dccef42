/* Where Mono's events can be probed: in dotprof's profiler module, and one exported function. */
#pragma once

#include "probes/plan.h"

planner mono_plan, mono_vm_plan;
