/*
 * The uprobes for one event of one process, and the meter that they charge. Workers attach and
 * remove them, and attaches go first.
 */
#pragma once

#include "bpf/abi/probes.h"
#include "kernel/uprobe_links.h"
#include "process/hang_watch.h"
#include "process/module.h"

#include <stdatomic.h>

/* A function's entry, as .eh_frame or a symbol confirms it; see formats/machine_code/probe_place.h.
 */
struct probe_site {
    enum probe_kind kind;
    const struct module *module;
    uint64_t address;     /* in the file */
    uint64_t gc_settings; /* in the process; or 0 */
};

/* What the probes of all processes share. */
struct probe_pool {
    struct programs *programs;
    struct workers *workers;
    bool is_taken[MAX_METERS];
    uint32_t last_meter;
    size_t unfinished, attaching; /* jobs; the second hold modules */
    atomic_int attaches_to_run;
    atomic_bool is_closing; /* so removals have nothing to wait for */
    struct hang_watch hang_watch;
};

/* A zeroed one has none. */
struct probes {
    VECTOR(struct probe_site) sites;
    size_t attached; /* of them */
    struct uprobe_links links;
    int thread_id; /* they fire in all of its process, but only while it lives */
    bool is_for_process, must_move;
    struct attachment *under_way;       /* or NULL */
    int error;                          /* of the last one, until it is returned */
    unsigned threads_tried;             /* in vain */
    volatile struct probe_meter *meter; /* while they are attached, or about to be */
};

void probe_pool_init(struct probe_pool *pool, struct programs *programs, struct workers *workers);
/* Until the kernel has removed all that were detached. */
void probe_pool_wait(struct probe_pool *pool);

/*
 * Attaches the sites that are not yet, with a new meter that is off if there is none. Returns 0
 * once all are, and -EINPROGRESS until then; or another negative errno, -ENOSPC if no meter is
 * left, and -EDEADLK while a process hangs.
 */
int probes_attach(struct probes *probes, struct probe_pool *pool, struct process *process);
/* Whether probes_attach has more to do or to tell, for ones that have a meter. */
bool probes_are_changing(const struct probes *probes);
/*
 * If their thread is exiting, has probes_attach move them to another, with a copy of their meter.
 * Returns whether they miss events until then.
 */
bool probes_follow_thread(struct probes *probes, const struct process *process);
/* Their meter is off from here on. They cost a process that goes on until they are removed. */
void probes_detach(struct probes *probes, struct probe_pool *pool, bool process_goes_on);
