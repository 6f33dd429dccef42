/* Checks the machine and the options before anything is captured. */
#pragma once

#include "capture/options.h"

/* Says the first problem and its remedy. It also opens the scope's cgroups. */
bool preflight_check(struct capture_options *options);
