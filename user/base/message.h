/* What dotprof tells its user. Every message is one line of printable text. */
#pragma once

#include "base/id_map.h"
#include "base/intern.h"

/* Prints "dotprof: ..." on standard error. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);
/* Like say, and returns false, for `return fail(...)`. */
#define fail(...) (say(__VA_ARGS__), false)

/* What was lost, estimated or unsupported in a capture. Each distinct note is kept once. */
struct notes {
    struct intern lines;
    struct id_map counts; /* by pid, or else by the address of the format */
    size_t dropped;
};

/* Neither one process nor one kind of note can crowd out the others. A pid of 0 is none. */
__attribute__((format(printf, 3, 4))) void note_for(struct notes *notes, int pid,
                                                    const char *format, ...);
#define note(notes, ...) note_for(notes, 0, __VA_ARGS__)
/* Leaves it empty. */
void notes_free(struct notes *notes);
