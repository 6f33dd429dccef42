/* Where CoreCLR's events can be probed. */
#pragma once

#include "probes/plan.h"

planner coreclr_plan;
