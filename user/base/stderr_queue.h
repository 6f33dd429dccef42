/*
 * Standard error, for a program that must not wait for its reader. Until the queue is opened, text
 * is written at once. Any thread may call these.
 */
#pragma once

#include "base/span.h"

enum text_worth {
    TEXT_PASSING, /* such as progress: left out unless the reader has taken all before it */
    TEXT_LINE,    /* dropped if the queue is full; the reader is later told how many were */
    TEXT_RESULT,  /* queued whatever its size */
};

void stderr_queue_add(struct span text, enum text_worth worth);

/* From now on no caller waits. The queue is flushed at exit, but not at _exit. */
void stderr_queue_open(void);
/* Opens it, and starts the thread that writes. That comes after dropping privileges. */
void stderr_queue_start(void);
/*
 * Waits for all to be written, for a second at most. Returns whether to call it again: some is
 * left, but the reader is still reading.
 */
bool stderr_queue_flush(void);
