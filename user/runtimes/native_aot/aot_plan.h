/* Where NativeAOT's events can be probed: in the GC that is linked into the program. */
#pragma once

#include "probes/plan.h"

planner native_aot_plan;
