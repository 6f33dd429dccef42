/*
 * The link between the thread that captures and the thread that serves. The second says when it
 * wants the next cut, and the first hands it over; neither waits for the other.
 */
#pragma once

#include "capture/capture.h"

#include <stdatomic.h>

/* All that was captured since the cut before. */
struct cut {
    struct profile slice;
    int64_t time;         /* by clock_now */
    struct losses losses; /* since the start */
    int64_t probe_cost;   /* likewise */
    bool is_last;
};

struct cuts {
    _Atomic int64_t wanted_at;
    int wake;    /* readable when that has changed */
    int pipe[2]; /* of pointers to cuts; NULL for a last one that was lost */
};

/* Says why on failure. The caller closes it either way. */
bool cuts_open(struct cuts *cuts);
void cuts_close(struct cuts *cuts);

/* For the serving thread, after each cut and whenever its needs change. */
void cuts_want(struct cuts *cuts, int64_t time);
/* False if none is there. The caller frees it, unless it is NULL. */
bool cuts_take(struct cuts *cuts, struct cut **cut);
void cut_free(struct cut *cut);

/* For the capturing thread: makes a cut if one is due, and returns when the next is. */
int64_t cuts_make_due(struct cuts *cuts, struct capture *capture);
/* Finishes the capture, which was started with `store`. */
void cuts_make_last(struct cuts *cuts, struct capture *capture, const struct profile *store);
