/* Waits for what the kernel reports, and hands it on in order of time: samples, and changes. */
#pragma once

#include "capture/recorder.h"
#include "capture/tending.h"

/* Set the first three fields, and zero the rest. It must not move. */
struct intake {
    struct dotprof_bpf *bpf;
    struct recorder *recorder;
    struct tending *tending;
    struct ring_buffer *ring;
    struct buffer announcements; /* each after its size */
    struct sideband sideband;
    bool holds_back_new_epoch; /* its samples wait for a later batch */
    bool is_busy;              /* there was work by the end of the last rest */
    int64_t last_pass;
};

/* Says why on failure. The caller closes it either way. */
bool intake_open(struct intake *intake, struct intern *paths);
void intake_close(struct intake *intake);
/* Returns when there is work, at the deadline, or when wake_fd is readable. */
void intake_wait(struct intake *intake, int64_t deadline, int wake_fd);
/* Handles one batch, and returns whether more samples are waiting. */
bool intake_handle_batch(struct intake *intake);
/* Handles all that has come until now. */
void intake_drain(struct intake *intake);
