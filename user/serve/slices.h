/*
 * The link between the thread that captures and the thread that serves. The second says when it
 * wants the next slice, and the first hands it over; neither waits for the other.
 */
#pragma once

#include "capture/capture.h"

#include <stdatomic.h>

/* All that was captured since the slice before. */
struct slice {
    struct profile profile;
    int64_t time;                   /* by clock_now */
    struct losses losses;           /* since the start */
    int64_t probe_cost, await_cost; /* likewise */
    bool is_last;
};

struct slices {
    _Atomic int64_t wanted_at;
    int wake;    /* readable when that has changed */
    int pipe[2]; /* of pointers to slices; NULL for a last one that was lost */
};

/* Says why on failure. The caller closes it either way. */
bool slices_open(struct slices *slices);
void slices_close(struct slices *slices);

/* For the serving thread, after each slice and whenever its needs change. */
void slices_want(struct slices *slices, int64_t time);
/* False if none is there. The caller frees it, unless it is NULL. */
bool slices_take(struct slices *slices, struct slice **slice);
void slice_free(struct slice *slice);

/* For the capturing thread: makes a slice if one is due, and returns when the next is. */
int64_t slices_make_due(struct slices *slices, struct capture *capture);
/* Finishes the capture. */
void slices_make_last(struct slices *slices, struct capture *capture);
