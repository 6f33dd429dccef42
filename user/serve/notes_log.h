/* Puts the capture's notes in the log, without flooding it. */
#pragma once

#include "profile/profile.h"

/* A zeroed one is ready. */
struct notes_log {
    struct intern kinds; /* logged in this round */
    int64_t round_start;
    uint64_t count;
};

void notes_log_free(struct notes_log *log);
void notes_log_add(struct notes_log *log, const struct profile *slice, int64_t now);
