/* What dotprof tells its user. Every message is one line of printable text. */
#pragma once

#include "base/span.h"

#include <stdint.h>
#include <stdlib.h>

/* Prints "dotprof: ..." on standard error. During a capture it never waits: see stderr_queue.h. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Like say, and returns false, for `return fail(...)`. */
#define fail(...) (say(__VA_ARGS__), false)

/* The words for an errno that means too few descriptors or too little memory; else NULL. */
const char *shortage_of(int error);
