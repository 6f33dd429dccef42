/*
 * Source lines, inlined functions and demangled names. libdw and libiberty were not written for
 * hostile files, so they run in a sandbox.
 */
#pragma once

#include "base/cursor.h"
#include "formats/elf/dwarf_lines.h"
#include "system/sandbox.h"

struct detail_question {
    uint64_t address;
    const char *symbol; /* or NULL */
    /* For managed code: only the line is wanted, and none from before the method's start. */
    bool is_managed;
    uint64_t method_start;
};

/* The texts lie in the answers, and each is followed by a NUL. */
struct frame_details {
    struct span name, system_name, path;
    uint32_t line;
};

/* A sandbox's channel, or a negative errno. `dwarf` and the file that it shares may be -1. */
int native_details_open(int dwarf, int shared);
void native_details_add_question(struct buffer *questions, struct detail_question question);
/* The next answer: a function, then those inlined in it. Returns their count. */
size_t native_details_read_answer(struct cursor *answers,
                                  struct frame_details frames[MAX_INLINE_DEPTH]);
