/* What dotprof tells its user. Every message is one line of printable text. */
#pragma once

#include "base/intern.h"

/* Prints "dotprof: ..." on standard error. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Like say, and returns false, for `return fail(...)`. */
#define fail(...) (say(__VA_ARGS__), false)

/* What was lost, estimated or unsupported in a capture. Each distinct note is kept once. */
struct notes {
    struct intern lines;
    size_t dropped;
};

__attribute__((format(printf, 2, 3))) void note(struct notes *notes, const char *format, ...);
