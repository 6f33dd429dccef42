/* Waits for what the kernel reports, and reads it in batches: sample records, and task events. */
#pragma once

#include "kernel/batch.h"
#include "kernel/programs.h"

#include <poll.h>

/* A zeroed one is closed. */
struct reader {
    struct programs *programs;
    struct ring_buffer *ring;
    struct batch batch;
    struct task_events task_events;
    int64_t poll_interval; /* the shortest time between two batches */
    int64_t last_pass;
    int news;         /* an epoll set of all buffers */
    bool had_records; /* the last reading */
    bool is_busy;     /* there was work by the end of the last rest */
};

struct reader_wait {
    int64_t deadline;
    int64_t longest; /* with nothing to read */
    int64_t nap;     /* how long records that are not urgent may wait */
    int wake_fds[2]; /* end even a rest between batches; or -1 */
    const struct pollfd *others;
    size_t other_count;
};

/* `paths` keeps those of the mappings. Says why on failure. The caller closes it either way. */
bool reader_open(struct reader *reader, struct programs *programs, struct intern *paths,
                 int64_t poll_interval);
/* After CPUs have come online. */
bool reader_reopen_task_events(struct reader *reader);
void reader_close(struct reader *reader);
/* Returns when there is work, or as `wait` says. */
void reader_wait(struct reader *reader, struct reader_wait wait);
/* Fills the batch, and returns whether more records are waiting. */
bool reader_read(struct reader *reader);
/* How many batches take all that has come until now, however fast new records keep coming. */
uint32_t reader_most_batches(const struct reader *reader);
