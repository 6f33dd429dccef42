/* Loads the BPF programs, and attaches those that are not tied to one process. */
#pragma once

#include "capture/options.h"
#include "kernel/perf_events.h"

#include <bpf/bpf.h>
#include <dotprof.skel.h>

enum {
    UNWIND_PAGE_COUNT = 21 * 1024,
    MAX_PROCESSES = 16 * 1024,
};

/* A zeroed one is closed. */
struct programs {
    struct dotprof_bpf *bpf;
    struct perf_events timers;
};

/* Says why on failure. The caller closes them either way. */
bool programs_load(struct programs *programs, const struct capture_options *options);
/* On the CPUs that are online now. */
bool programs_restart_timers(struct programs *programs, unsigned frequency);
void programs_close(struct programs *programs);
/* Returns once every program that was running has finished. */
void programs_wait_for_running(void);
/* For a struct symbol_context, with a struct programs. */
struct span programs_name_in_kernel(void *programs, uint64_t address);
