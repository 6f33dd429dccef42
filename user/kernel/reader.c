#include "kernel/reader.h"

#include "base/clock.h"
#include "base/message.h"
#include "kernel/skeleton.h"

#include <errno.h>

enum {
    MAX_BATCH_BYTES = 16 << 20,
};

static int queue_record(void *context, void *data, size_t size)
{
    struct batch *batch = context;
    batch_add(batch, (struct span){data, size});
    return batch->records.size > MAX_BATCH_BYTES ? -ENOBUFS : 0;
}

bool reader_open(struct reader *reader, struct programs *programs, struct intern *paths,
                 int64_t poll_interval)
{
    *reader = (struct reader){.programs = programs, .poll_interval = poll_interval};
    reader->ring = ring_buffer__new(bpf_map__fd(programs->bpf->maps.records), queue_record,
                                    &reader->batch, NULL);
    return reader->ring
               ? task_events_open(&reader->task_events, paths, programs->sees_whole_host)
               : fail("cannot map the BPF ring buffer: %s; lower --buffer-size", strerror(errno));
}

void reader_close(struct reader *reader)
{
    task_events_close(&reader->task_events);
    ring_buffer__free(reader->ring);
    buffer_free(&reader->batch.records);
}

bool reader_read(struct reader *reader)
{
    struct task_events *task_events = &reader->task_events;
    struct dotprof_bpf__bss *globals = reader->programs->bpf->bss;
    task_events_read(task_events);
    size_t count = task_events->pending.count;
    globals->has_sent = false;
    bool has_more = ring_buffer__consume(reader->ring) == -ENOBUFS;
    globals->ring_readings += !has_more;
    reader->batch.settled = count && !has_more ? task_events->pending.items[count - 1].time : 0;
    reader->batch.held_epoch = globals->epoch;
    task_events_read(task_events);
    return has_more;
}

uint32_t reader_most_batches(const struct reader *reader)
{
    return bpf_map__max_entries(reader->programs->bpf->maps.records) / MAX_BATCH_BYTES + 1;
}

static struct timespec time_until(int64_t time)
{
    int64_t left = time - clock_now();
    return left > 0 ? (struct timespec){left / SECOND, left % SECOND} : (struct timespec){0};
}

/* Without memory for a descriptor, the time-out finds its work. */
static void wait_for_news(struct reader *reader, struct reader_wait wait)
{
    struct dotprof_bpf *bpf = reader->programs->bpf;
    VECTOR(struct pollfd) fds = {0};
    for (size_t i = 0; i < COUNT_OF(wait.wake_fds); i++)
        (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = wait.wake_fds[i], .events = POLLIN});
    (void)VECTOR_PUSH(&fds,
                      (struct pollfd){.fd = bpf_map__fd(bpf->maps.records), .events = POLLIN});
    VECTOR_FOR_EACH (fd, &reader->task_events.events.fds)
        (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = *fd, .events = POLLIN});
    for (size_t i = 0; i < wait.other_count; i++)
        (void)VECTOR_PUSH(&fds, wait.others[i]);
    bool has_work = reader->task_events.pending.count || reader->batch.records.size;
    int64_t latest = clock_now() + (has_work ? 0 : wait.longest);
    struct timespec time = time_until(latest < wait.deadline ? latest : wait.deadline);
    bpf->bss->is_reader_asleep = true;
    ppoll(fds.items, fds.count, &time, NULL);
    bpf->bss->is_reader_asleep = false;
    VECTOR_FREE(&fds);
}

/*
 * A storm of records or task events is handled in batches, with a rest between them. The sleep that
 * is likely to be the longer one comes first, so that the other is not needed.
 */
void reader_wait(struct reader *reader, struct reader_wait wait)
{
    int64_t rested = reader->last_pass + reader->poll_interval;
    if (!reader->is_busy)
        wait_for_news(reader, wait);
    struct timespec time = time_until(rested < wait.deadline ? rested : wait.deadline);
    struct pollfd wakers[] = {{wait.wake_fds[0], POLLIN, 0}, {wait.wake_fds[1], POLLIN, 0}};
    if (time.tv_nsec)
        ppoll(wakers, COUNT_OF(wakers), &time, NULL);
    if (reader->is_busy && !reader->programs->bpf->bss->has_sent)
        wait_for_news(reader, wait);
    reader->last_pass = clock_now();
    reader->is_busy = reader->last_pass < rested + reader->poll_interval / 2;
}
