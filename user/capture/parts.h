/* What a capture consists of. capture.c runs it, and slice.c makes its profiles. */
#pragma once

#include "capture/active_targets.h"
#include "capture/await_sampler.h"
#include "capture/capture.h"
#include "capture/followed_cgroups.h"
#include "capture/live_queue.h"
#include "capture/recorder.h"
#include "capture/threads/open_waits.h"
#include "capture/threads/thread_survey.h"
#include "capture/vitals/vitals_watch.h"
#include "kernel/reader.h"
#include "profile/profile_sink.h"

struct capture {
    struct sink sink; /* passes observations on to profile_sink and the live queue */
    const struct capture_options *options;
    struct workers workers;
    struct notes notes;
    struct model model;
    struct profile_sink profile_sink;
    struct live_queue live;
    struct modules modules;
    struct programs programs;
    struct reader reader;
    struct symbolizer symbolizer;
    struct probe_manager probes;
    struct target_setup setup;
    struct followed_cgroups cgroups;
    struct active_targets active;
    struct recorder recorder;
    struct levels levels;
    struct open_waits open_waits;
    struct vitals_watch vitals;
    struct thread_survey survey;
    struct await_sampler awaits;
    int64_t last_cpu_check, last_news;
    int64_t slice_start, slice_end; /* on the monotonic clock */
    int64_t wall_offset;            /* from that clock, as it was at the start */
    struct losses noted_losses;
    uint64_t lost_waits, records_known_lost, task_events_known_lost;
    size_t paths_kept; /* by the last sweep */
};

static inline struct time_bins capture_empty_bins(const struct capture *capture)
{
    return (struct time_bins){.origin = capture->setup.recording_since,
                              .step = capture_time_step(capture->options),
                              .is_automatic = !capture->options->resolution};
}

/* Gives the sinks all that BPF has counted or sent until now. */
void capture_collect(struct capture *capture, bool is_last);
