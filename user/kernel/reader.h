/* Waits for what the kernel reports, and hands it on in order of time: samples, and changes. */
#pragma once

#include "capture/active_targets.h"
#include "capture/recorder.h"

/* Set the first three fields, and zero the rest. It must not move. */
struct reader {
    struct dotprof_bpf *bpf;
    struct recorder *recorder;
    struct active_targets *active;
    struct ring_buffer *ring;
    struct buffer records; /* each after its size */
    struct task_events task_events;
    bool holds_back_new_epoch; /* its samples wait for a later batch */
    bool is_busy;              /* there was work by the end of the last rest */
    int64_t last_pass;
};

/* Says why on failure. The caller closes it either way. */
bool reader_open(struct reader *reader, struct intern *paths);
void reader_close(struct reader *reader);
/* Returns when there is work, at the deadline, or when wake_fd is readable. */
void reader_wait(struct reader *reader, int64_t deadline, int wake_fd);
/* Handles one batch, and returns whether more samples are waiting. */
bool reader_handle_batch(struct reader *reader);
/* Handles all that has come until now. */
void reader_drain(struct reader *reader);
