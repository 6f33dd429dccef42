/*
 * Where a probe is cheap, in x86-64 code. The kernel emulates a push or a conditional jump. Past
 * most other instructions it steps, which takes a second trap and several times as long.
 */
#pragma once

#include "base/span.h"

bool probe_place_is_cheap(struct span code);
/*
 * For the code from a function's start: the offset of a cheap place that each call passes once,
 * with all but the flags as they were at the start. Otherwise 0.
 */
size_t probe_place_find(struct span code);
