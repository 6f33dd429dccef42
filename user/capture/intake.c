#include "capture/intake.h"

#include "base/clock.h"

#include <errno.h>

#define LONGEST_WAIT (100 * MILLISECOND)
#define START_UP_POLL (5 * MILLISECOND)

enum {
    MAX_BATCH_BYTES = 16 << 20,
    MAX_KEPT_BYTES = 64 << 10, /* of the queue's room, from one batch to the next */
};

static void enqueue(struct intake *intake, struct buffer *queue, struct span record)
{
    if (buffer_reserve(queue, sizeof(uint64_t) + record.size)) {
        buffer_add_uint(queue, record.size, sizeof(uint64_t));
        buffer_add(queue, record);
    } else {
        queue->failed = false; /* what it holds is intact */
        intake->recorder->ledger.dropped++;
    }
}

static int queue_announcement(void *context, void *data, size_t size)
{
    struct intake *intake = context;
    enqueue(intake, &intake->announcements, (struct span){data, size});
    return intake->announcements.size > MAX_BATCH_BYTES ? -ENOBUFS : 0;
}

/* Applies the changes up to a time, from *next on. */
static void apply_changes(struct intake *intake, size_t *next, uint64_t time)
{
    for (size_t end = VECTOR_RANK(&intake->sideband.changes, time); *next < end; ++*next)
        targets_apply(intake->recorder->targets, &intake->sideband.changes.items[*next]);
}

/*
 * Handles samples and changes in order of time, so that each sample meets the mappings it ran in.
 * Changes that arrive while the samples are being read wait: their samples may not be here yet.
 */
bool intake_handle_batch(struct intake *intake)
{
    struct sideband *sideband = &intake->sideband;
    sideband_read(sideband);
    uint64_t settled =
        sideband->changes.count ? sideband->changes.items[sideband->changes.count - 1].time : 0;
    intake->bpf->bss->has_announced = false;
    bool has_more = ring_buffer__consume(intake->ring) == -ENOBUFS;
    intake->bpf->bss->ring_readings += !has_more;
    sideband_read(sideband);
    tending_follow_logs(intake->tending);

    size_t applied = 0;
    struct buffer held = {0};
    for (struct cursor queue = cursor_over(buffer_span(&intake->announcements));
         cursor_left(&queue);) {
        struct span record = cursor_take(&queue, cursor_u64(&queue));
        struct announcement announcement = {0};
        memcpy(&announcement, record.data, span_head(record, sizeof(announcement)).size);
        if (intake->holds_back_new_epoch && announcement.epoch == intake->bpf->bss->epoch) {
            enqueue(intake, &held, record);
            settled = announcement.time < settled ? announcement.time : settled;
            continue;
        }
        apply_changes(intake, &applied, announcement.time);
        recorder_add(intake->recorder, &announcement, span_after(record, sizeof(announcement)));
        tending_add(intake->tending, (int)announcement.key.pid);
    }
    if (held.size || intake->announcements.capacity > MAX_KEPT_BYTES) {
        buffer_free(&intake->announcements);
        intake->announcements = held;
    } else {
        buffer_truncate(&intake->announcements, 0);
    }
    apply_changes(intake, &applied, has_more ? 0 : settled);
    sideband->changes.count -= applied;
    for (size_t i = 0; i < sideband->changes.count; i++)
        sideband->changes.items[i] = sideband->changes.items[applied + i];
    return has_more;
}

void intake_drain(struct intake *intake)
{
    /* The ring holds this many batches at most, however fast new stacks keep coming. */
    for (uint32_t batches = bpf_map__max_entries(intake->bpf->maps.announcements) / MAX_BATCH_BYTES;
         intake_handle_batch(intake) && batches > 0;)
        batches--;
}

static int64_t longest_wait(const struct intake *intake)
{
    if (intake->sideband.changes.count || intake->announcements.size)
        return 0;
    if (intake->tending->awaits_start_up)
        return START_UP_POLL;
    /* Nothing happens unannounced in an idle capture, so it sleeps for longer. */
    int64_t idle = 40 * intake->recorder->targets->options->shortest_pass;
    return intake->tending->pids.count || idle < LONGEST_WAIT ? LONGEST_WAIT : idle;
}

static struct timespec time_until(int64_t time)
{
    int64_t left = time - clock_now();
    return left > 0 ? (struct timespec){left / SECOND, left % SECOND} : (struct timespec){0};
}

/* Without memory for a descriptor, the time-out finds its work. */
static void wait_for_news(struct intake *intake, int64_t deadline, struct pollfd wake)
{
    VECTOR(struct pollfd) fds = {0};
    (void)VECTOR_PUSH(&fds, wake);
    (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = bpf_map__fd(intake->bpf->maps.announcements),
                                            .events = POLLIN});
    VECTOR_FOR_EACH (fd, &intake->sideband.events.fds)
        (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = *fd, .events = POLLIN});
    VECTOR_FOR_EACH (session, &intake->tending->sessions)
        (void)VECTOR_PUSH(&fds, *session);
    int64_t latest = clock_now() + longest_wait(intake);
    struct timespec time = time_until(latest < deadline ? latest : deadline);
    intake->bpf->bss->is_reader_asleep = true;
    ppoll(fds.items, fds.count, &time, NULL);
    intake->bpf->bss->is_reader_asleep = false;
    VECTOR_FREE(&fds);
}

/*
 * A storm of samples or changes is handled in batches, with a rest between them. The sleep that is
 * likely to be the longer one comes first, so that the other is not needed.
 */
void intake_wait(struct intake *intake, int64_t deadline, int wake_fd)
{
    struct pollfd wake = {.fd = wake_fd, .events = POLLIN};
    int64_t rest = intake->recorder->targets->options->shortest_pass;
    int64_t rested = intake->last_pass + rest;
    if (!intake->is_busy)
        wait_for_news(intake, deadline, wake);
    struct timespec time = time_until(rested < deadline ? rested : deadline);
    if (time.tv_nsec)
        ppoll(&wake, 1, &time, NULL);
    if (intake->is_busy && !intake->bpf->bss->has_announced)
        wait_for_news(intake, deadline, wake);
    intake->last_pass = clock_now();
    intake->is_busy = intake->last_pass < rested + rest / 2;
}

bool intake_open(struct intake *intake, struct intern *paths)
{
    intake->sideband.paths = paths;
    intake->ring = ring_buffer__new(bpf_map__fd(intake->bpf->maps.announcements),
                                    queue_announcement, intake, NULL);
    return intake->ring
               ? sideband_open(&intake->sideband)
               : fail("cannot map the BPF ring buffer: %s; lower --buffer-size", strerror(errno));
}

void intake_close(struct intake *intake)
{
    sideband_close(&intake->sideband);
    ring_buffer__free(intake->ring);
    buffer_free(&intake->announcements);
}
