#include "kernel/reader.h"

#include "base/clock.h"

#include <errno.h>

#define LONGEST_WAIT (100 * MILLISECOND)
#define START_UP_POLL (5 * MILLISECOND)

enum {
    MAX_BATCH_BYTES = 16 << 20,
    MAX_KEPT_BYTES = 64 << 10, /* of the queue's room, from one batch to the next */
};

static void enqueue(struct reader *reader, struct buffer *queue, struct span record)
{
    if (buffer_reserve(queue, sizeof(uint64_t) + record.size)) {
        buffer_add_uint(queue, record.size, sizeof(uint64_t));
        buffer_add(queue, record);
    } else {
        queue->failed = false; /* what it holds is intact */
        reader->recorder->ledger.dropped++;
    }
}

static int queue_record(void *context, void *data, size_t size)
{
    struct reader *reader = context;
    enqueue(reader, &reader->records, (struct span){data, size});
    return reader->records.size > MAX_BATCH_BYTES ? -ENOBUFS : 0;
}

/* Applies the changes up to a time, from *next on. */
static void apply_task_events(struct reader *reader, size_t *next, uint64_t time)
{
    for (size_t end = VECTOR_RANK(&reader->task_events.pending, time); *next < end; ++*next)
        targets_apply(reader->recorder->targets, &reader->task_events.pending.items[*next]);
}

/*
 * Handles samples and changes in order of time, so that each sample meets the mappings it ran in.
 * Changes that arrive while the samples are being read wait: their samples may not be here yet.
 */
bool reader_handle_batch(struct reader *reader)
{
    struct task_events *task_events = &reader->task_events;
    task_events_read(task_events);
    uint64_t settled = task_events->pending.count
                           ? task_events->pending.items[task_events->pending.count - 1].time
                           : 0;
    reader->bpf->bss->has_sent = false;
    bool has_more = ring_buffer__consume(reader->ring) == -ENOBUFS;
    reader->bpf->bss->ring_readings += !has_more;
    task_events_read(task_events);
    active_targets_follow_logs(reader->active);

    size_t applied = 0;
    struct buffer held = {0};
    for (struct cursor queue = cursor_over(buffer_span(&reader->records)); cursor_left(&queue);) {
        struct span bytes = cursor_take(&queue, cursor_u64(&queue));
        struct sample_record record = {0};
        memcpy(&record, bytes.data, span_head(bytes, sizeof(record)).size);
        if (reader->holds_back_new_epoch && record.epoch == reader->bpf->bss->epoch) {
            enqueue(reader, &held, bytes);
            settled = record.time < settled ? record.time : settled;
            continue;
        }
        apply_task_events(reader, &applied, record.time);
        recorder_add(reader->recorder, &record, span_after(bytes, sizeof(record)));
        active_targets_add(reader->active, (int)record.key.pid);
    }
    if (held.size || reader->records.capacity > MAX_KEPT_BYTES) {
        buffer_free(&reader->records);
        reader->records = held;
    } else {
        buffer_truncate(&reader->records, 0);
    }
    apply_task_events(reader, &applied, has_more ? 0 : settled);
    task_events->pending.count -= applied;
    for (size_t i = 0; i < task_events->pending.count; i++)
        task_events->pending.items[i] = task_events->pending.items[applied + i];
    return has_more;
}

void reader_drain(struct reader *reader)
{
    /* The ring holds this many batches at most, however fast new stacks keep coming. */
    for (uint32_t batches = bpf_map__max_entries(reader->bpf->maps.records) / MAX_BATCH_BYTES;
         reader_handle_batch(reader) && batches > 0;)
        batches--;
}

static int64_t longest_wait(const struct reader *reader)
{
    if (reader->task_events.pending.count || reader->records.size)
        return 0;
    if (reader->active->awaits_start_up)
        return START_UP_POLL;
    /* Nothing happens unannounced in an idle capture, so it sleeps for longer. */
    int64_t idle = 40 * reader->recorder->targets->options->poll_interval;
    return reader->active->pids.count || idle < LONGEST_WAIT ? LONGEST_WAIT : idle;
}

static struct timespec time_until(int64_t time)
{
    int64_t left = time - clock_now();
    return left > 0 ? (struct timespec){left / SECOND, left % SECOND} : (struct timespec){0};
}

/* Without memory for a descriptor, the time-out finds its work. */
static void wait_for_news(struct reader *reader, int64_t deadline, struct pollfd wake)
{
    VECTOR(struct pollfd) fds = {0};
    (void)VECTOR_PUSH(&fds, wake);
    (void)VECTOR_PUSH(
        &fds, (struct pollfd){.fd = bpf_map__fd(reader->bpf->maps.records), .events = POLLIN});
    VECTOR_FOR_EACH (fd, &reader->task_events.events.fds)
        (void)VECTOR_PUSH(&fds, (struct pollfd){.fd = *fd, .events = POLLIN});
    VECTOR_FOR_EACH (session, &reader->active->sessions)
        (void)VECTOR_PUSH(&fds, *session);
    int64_t latest = clock_now() + longest_wait(reader);
    struct timespec time = time_until(latest < deadline ? latest : deadline);
    reader->bpf->bss->is_reader_asleep = true;
    ppoll(fds.items, fds.count, &time, NULL);
    reader->bpf->bss->is_reader_asleep = false;
    VECTOR_FREE(&fds);
}

/*
 * A storm of samples or changes is handled in batches, with a rest between them. The sleep that is
 * likely to be the longer one comes first, so that the other is not needed.
 */
void reader_wait(struct reader *reader, int64_t deadline, int wake_fd)
{
    struct pollfd wake = {.fd = wake_fd, .events = POLLIN};
    int64_t rest = reader->recorder->targets->options->poll_interval;
    int64_t rested = reader->last_pass + rest;
    if (!reader->is_busy)
        wait_for_news(reader, deadline, wake);
    struct timespec time = time_until(rested < deadline ? rested : deadline);
    if (time.tv_nsec)
        ppoll(&wake, 1, &time, NULL);
    if (reader->is_busy && !reader->bpf->bss->has_sent)
        wait_for_news(reader, deadline, wake);
    reader->last_pass = clock_now();
    reader->is_busy = reader->last_pass < rested + rest / 2;
}

bool reader_open(struct reader *reader, struct intern *paths)
{
    reader->task_events.paths = paths;
    reader->ring =
        ring_buffer__new(bpf_map__fd(reader->bpf->maps.records), queue_record, reader, NULL);
    return reader->ring
               ? task_events_open(&reader->task_events)
               : fail("cannot map the BPF ring buffer: %s; lower --buffer-size", strerror(errno));
}

void reader_close(struct reader *reader)
{
    task_events_close(&reader->task_events);
    ring_buffer__free(reader->ring);
    buffer_free(&reader->records);
}
