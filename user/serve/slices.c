#include "serve/slices.h"

#include "base/clock.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <unistd.h>

bool slices_open(struct slices *slices)
{
    *slices = (struct slices){.wanted_at = INT64_MAX, .pipe = {-1, -1}};
    slices->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return (slices->wake >= 0 && pipe2(slices->pipe, O_CLOEXEC | O_NONBLOCK) == 0) ||
           fail("cannot open a pipe: %s", strerror(errno));
}

void slices_close(struct slices *slices)
{
    close_fd(&slices->wake);
    close_fd(&slices->pipe[0]);
    close_fd(&slices->pipe[1]);
}

void slices_want(struct slices *slices, int64_t time)
{
    if (atomic_exchange(&slices->wanted_at, time) != time)
        eventfd_write(slices->wake, 1);
}

bool slices_take(struct slices *slices, struct slice **slice)
{
    return read(slices->pipe[0], slice, sizeof(*slice)) == sizeof(*slice);
}

void slice_free(struct slice *slice)
{
    if (slice)
        profile_free(&slice->profile);
    free(slice);
}

static void hand_over(struct slices *slices, struct slice *slice, const struct capture *capture)
{
    if (slice) {
        slice->losses = capture_losses(capture);
        slice->probe_cost = capture_probe_cost(capture);
        slice->await_cost = capture_await_cost(capture);
    } else {
        say("lost a part of the capture: out of memory");
    }
    if (write(slices->pipe[1], &slice, sizeof(slice)) != sizeof(slice))
        abort(); /* it holds hundreds, and each is asked for */
}

int64_t slices_make_due(struct slices *slices, struct capture *capture)
{
    eventfd_t ignored;
    eventfd_read(slices->wake, &ignored);
    int64_t now = clock_now(), wanted_at = slices->wanted_at;
    if (now < wanted_at)
        return wanted_at;
    struct slice *slice = calloc(1, sizeof(*slice));
    if (!slice)
        return now + SECOND;
    slice->time = now;
    capture_take_slice(capture, &slice->profile);
    /* Whatever was asked for meanwhile is asked for again once this slice is taken. */
    slices->wanted_at = INT64_MAX;
    hand_over(slices, slice, capture);
    return INT64_MAX;
}

void slices_make_last(struct slices *slices, struct capture *capture)
{
    struct slice *slice = malloc(sizeof(*slice));
    if (slice)
        *slice = (struct slice){.time = clock_now(), .is_last = true};
    struct profile lost = {0};
    capture_finish(capture, slice ? &slice->profile : &lost);
    profile_free(&lost);
    hand_over(slices, slice, capture);
}
