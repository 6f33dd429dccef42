/*
 * Runs code in a child that has no capabilities, cannot open anything, and is limited in time and
 * memory. A starter, forked before dotprof has read anything of any process, forks the children.
 */
#pragma once

#include "base/buffer.h"

enum {
    SANDBOX_FILES = 2,
    SANDBOX_CPU_SECONDS = 10, /* for one answer */
};

/* Runs in the child. The files are mapped; one that was not given is empty. */
typedef void sandbox_job(struct span question, const struct span files[SANDBOX_FILES],
                         struct buffer *answer);

/* Forks the starter, unless that is done. Call it before any thread starts. */
void sandbox_prepare(void);
/* A child's channel, or a negative errno. A file may be -1. Closing the channel ends the child. */
int sandbox_open(sandbox_job *job, const int files[SANDBOX_FILES]);
/* False if the child crashed or exceeded a limit. The answer is untrusted. */
bool sandbox_ask(int channel, struct span question, struct buffer *answer);
