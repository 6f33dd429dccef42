/* Where CoreCLR's events can be probed. */
#pragma once

#include "capture/plan.h"

planner coreclr_plan;
