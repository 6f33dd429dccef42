/* Loads the BPF programs, attaches those that are not tied to one process, and steers them. */
#pragma once

#include "base/span.h"
#include "bpf/abi/live.h"
#include "bpf/abi/scope.h"
#include "kernel/perf_events.h"
#include "kernel/resume_hook.h"
#include "kernel/unwind_pages.h"
#include "model/event_table.h"

enum {
    USUAL_RECORD_SIZE = 512,
    MAX_PROCESSES = 16 * 1024,
    MAX_ASYNC_PROCESSES = 1024,
    MAX_ASYNC_FACTS = 32 * 1024,
};

struct program_options {
    struct settings settings; /* its scope, sends_large_objects, and what is read */
    unsigned events, frequency;
    double overhead_limit;
    uint32_t stack_entries, sleeper_entries, ring_size;
    bool is_prompt;       /* each record is urgent */
    bool sees_whole_host; /* or else what grows with the CPUs starts smaller */
};

/* A zeroed one is closed. */
struct programs {
    struct dotprof_bpf *bpf;
    struct perf_events timers, faults;
    struct followed_heap *followed_heaps; /* MAX_FOLLOWED_HEAPS of them; or NULL */
    struct resume_hook resume_hook;
    struct unwind_pages unwind_pages;
    uint8_t renewals[QUOTA_COUNT];          /* in this epoch */
    uint32_t chunks_before, repeats_before; /* this epoch; the counts wrap around */
    uint32_t chunks_removed;
    size_t async_fact_count;
    bool sees_whole_host;
    /* See uprobe_links.h. */
    bool links_processes;
    struct dotprof_bpf *for_threads; /* or NULL */
};

/* Says why on failure. The caller closes them either way. */
bool programs_load(struct programs *programs, struct program_options options);
/* On the CPUs that are online now. */
bool programs_restart_samplers(struct programs *programs, unsigned events, unsigned frequency);
void programs_close(struct programs *programs);

/* Waits that are under way count from `now`. */
void programs_start_recording(struct programs *programs, int64_t now);
void programs_stop_recording(struct programs *programs);
/* Has the end of each such wait sent, as STEP_WAIT_REST, and not counted. */
void programs_see_waits(struct programs *programs, int64_t began_before);
/* In a new epoch each stack is sent again, and the counts of earlier ones stand still. */
void programs_begin_epoch(struct programs *programs);
uint32_t programs_epoch(const struct programs *programs);
/*
 * Has each stack of a process sent again, as its code has changed. Those of one that keeps changing
 * it are all sent, for the rest of the epoch, so that they do not fill the map.
 */
void programs_renew_stacks(struct programs *programs, int pid);
/* Whether this epoch has filled half of the room for stacks, or of that for their repeats. */
bool programs_counts_are_filling(const struct programs *programs);
/* Whether BPF holds any stack. */
bool programs_have_counts(const struct programs *programs);
/* Returns once every program that was running has finished. */
void programs_wait_for_running(void);

/* `flags` are of enum scope_flag. False if too many are selected. */
bool programs_select_pid(struct programs *programs, int pid, uint32_t flags);
void programs_unselect_pid(struct programs *programs, int pid);
/* By its place in the settings. An id of 0 selects nothing. */
void programs_select_cgroup(struct programs *programs, size_t index, uint64_t id);

uint64_t programs_counter(const struct programs *programs, enum counter counter);
/* Ever, of this process and of those whose pids collide with it. */
uint32_t programs_lost_records(const struct programs *programs, int pid);
/* Valid until the next call; empty if no function has the address. */
struct span programs_name_in_kernel(struct programs *programs, uint64_t address);
