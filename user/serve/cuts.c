#include "serve/cuts.h"

#include "base/clock.h"
#include "base/file.h"
#include "profile/merge.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool cuts_open(struct cuts *cuts)
{
    *cuts = (struct cuts){.wanted_at = INT64_MAX, .pipe = {-1, -1}};
    cuts->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return (cuts->wake >= 0 && pipe2(cuts->pipe, O_CLOEXEC | O_NONBLOCK) == 0) ||
           fail("cannot open a pipe: %s", strerror(errno));
}

void cuts_close(struct cuts *cuts)
{
    close_fd(&cuts->wake);
    close_fd(&cuts->pipe[0]);
    close_fd(&cuts->pipe[1]);
}

void cuts_want(struct cuts *cuts, int64_t time)
{
    if (atomic_exchange(&cuts->wanted_at, time) != time)
        eventfd_write(cuts->wake, 1);
}

bool cuts_take(struct cuts *cuts, struct cut **cut)
{
    return read(cuts->pipe[0], cut, sizeof(*cut)) == sizeof(*cut);
}

void cut_free(struct cut *cut)
{
    if (cut)
        profile_free(&cut->slice);
    free(cut);
}

static void hand_over(struct cuts *cuts, struct cut *cut, const struct capture *capture,
                      bool is_whole)
{
    if (cut) {
        cut->losses = capture_losses(capture);
        cut->probe_cost = capture_probe_cost(capture);
    }
    if (!is_whole)
        say("lost a part of the capture: out of memory");
    if (write(cuts->pipe[1], &cut, sizeof(cut)) != sizeof(cut))
        abort(); /* it holds hundreds, and each is asked for */
}

int64_t cuts_make_due(struct cuts *cuts, struct capture *capture)
{
    eventfd_t ignored;
    eventfd_read(cuts->wake, &ignored);
    int64_t now = clock_now(), wanted_at = cuts->wanted_at;
    if (now < wanted_at)
        return wanted_at;
    struct cut *cut = calloc(1, sizeof(*cut));
    if (!cut)
        return now + SECOND;
    cut->time = now;
    bool is_whole = capture_cut(capture, &cut->slice);
    /* Whatever was asked for meanwhile is asked for again once this cut is taken. */
    cuts->wanted_at = INT64_MAX;
    hand_over(cuts, cut, capture, is_whole);
    return INT64_MAX;
}

void cuts_make_last(struct cuts *cuts, struct capture *capture, const struct profile *store)
{
    struct cut *cut = malloc(sizeof(*cut));
    if (cut)
        *cut = (struct cut){.time = clock_now(), .is_last = true};
    capture_finish(capture);
    hand_over(cuts, cut, capture, cut && profile_merge(&cut->slice, store));
}
