#include "kernel/reader.h"

#include "base/clock.h"
#include "base/message.h"
#include "kernel/skeleton.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MAX_BATCH_BYTES = 16 << 20,
    EDGES_AT_ONCE = 256,
};

static int queue_record(void *context, void *data, size_t size)
{
    struct batch *batch = context;
    batch_add(batch, (struct span){data, size});
    return batch->records.size > MAX_BATCH_BYTES ? -ENOBUFS : 0;
}

/* By its edge: records that did not ask for a wake-up must not end a sleep. */
static bool watch(const struct reader *reader, int fd)
{
    struct epoll_event edge = {.events = EPOLLIN | EPOLLET};
    return epoll_ctl(reader->news, EPOLL_CTL_ADD, fd, &edge) == 0 ||
           fail("cannot watch a buffer: %s", strerror(errno));
}

static bool watch_task_events(const struct reader *reader)
{
    VECTOR_FOR_EACH (fd, &reader->task_events.events.fds)
        if (!watch(reader, *fd))
            return false;
    return true;
}

bool reader_open(struct reader *reader, struct programs *programs, struct intern *paths,
                 int64_t poll_interval)
{
    int records = bpf_map__fd(programs->bpf->maps.records);
    *reader = (struct reader){.programs = programs, .poll_interval = poll_interval};
    if ((reader->news = epoll_create1(EPOLL_CLOEXEC)) < 0)
        return fail("cannot open an epoll set: %s", strerror(errno));
    if (!(reader->ring = ring_buffer__new(records, queue_record, &reader->batch, NULL)))
        return fail("cannot map the BPF ring buffer: %s; lower --buffer-size", strerror(errno));
    return watch(reader, records) &&
           task_events_open(&reader->task_events, paths, programs->sees_whole_host) &&
           watch_task_events(reader);
}

bool reader_reopen_task_events(struct reader *reader)
{
    return task_events_reopen(&reader->task_events) && watch_task_events(reader);
}

void reader_close(struct reader *reader)
{
    task_events_close(&reader->task_events);
    ring_buffer__free(reader->ring);
    buffer_free(&reader->batch.records);
    if (reader->news > 0)
        close(reader->news);
}

bool reader_read(struct reader *reader)
{
    struct task_events *task_events = &reader->task_events;
    struct dotprof_bpf__bss *globals = reader->programs->bpf->bss;
    task_events_read(task_events);
    size_t count = task_events->pending.count;
    globals->has_sent = globals->has_urgent = false;
    atomic_thread_fence(memory_order_seq_cst);
    int taken = ring_buffer__consume(reader->ring);
    bool has_more = taken == -ENOBUFS;
    reader->had_records = taken != 0;
    if (has_more)
        globals->has_sent = globals->has_urgent = true;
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

/* Records are likely to follow others, so after some it sleeps lightly. */
static int64_t begin_sleep(struct reader *reader, struct reader_wait wait)
{
    struct dotprof_bpf__bss *globals = reader->programs->bpf->bss;
    globals->reader_sleep = reader->had_records ? SLEEP_LIGHT : SLEEP_DEEP;
    atomic_thread_fence(memory_order_seq_cst);
    if (globals->has_urgent || reader->task_events.pending.count || reader->batch.records.size ||
        (globals->has_sent && !reader->had_records))
        return 0;
    int64_t end = clock_now() + (reader->had_records ? wait.nap : wait.longest);
    return end < wait.deadline ? end : wait.deadline;
}

/* Without memory for a descriptor, the time-out finds its work. */
static void wait_for_news(struct reader *reader, struct reader_wait wait)
{
    VECTOR(struct pollfd) fds = {0};
    (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = reader->news, .events = POLLIN});
    for (size_t i = 0; i < COUNT_OF(wait.wake_fds); i++)
        (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = wait.wake_fds[i], .events = POLLIN});
    for (size_t i = 0; i < wait.other_count; i++)
        (void)VECTOR_PUSH(&fds, wait.others[i]);
    struct timespec time = time_until(begin_sleep(reader, wait));
    ppoll(fds.items, fds.count, &time, NULL);
    reader->programs->bpf->bss->reader_sleep = SLEEP_NONE;
    struct epoll_event edges[EDGES_AT_ONCE];
    if (fds.count && fds.items[0].revents)
        epoll_wait(reader->news, edges, EDGES_AT_ONCE, 0);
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
    if (reader->is_busy && !reader->programs->bpf->bss->has_urgent)
        wait_for_news(reader, wait);
    reader->last_pass = clock_now();
    reader->is_busy = reader->last_pass < rested + reader->poll_interval / 2;
}
