/* The uprobes for one event of one process, and the meter that they charge. */
#pragma once

#include "bpf/abi/probes.h"
#include "kernel/programs.h"
#include "process/module.h"

/* A function's first instruction, as .eh_frame or a symbol confirms it. */
struct probe_site {
    enum probe_kind kind;
    const struct module *module;
    uint64_t address;     /* in the file */
    uint64_t gc_settings; /* in the process; or 0 */
};

struct meter_pool {
    struct dotprof_bpf *bpf;
    bool is_taken[MAX_METERS];
    uint32_t last;
};

/* A zeroed one has none. */
struct probes {
    VECTOR(struct probe_site) sites;
    VECTOR(struct bpf_link *) links;
    int thread_id; /* they fire in all of its process, but only while it lives */
    volatile struct probe_meter *meter; /* while they are attached */
};

void meter_pool_init(struct meter_pool *pool, struct programs *programs);

/*
 * Attaches the sites that are not yet, or all if the process has moved to another thread, with a
 * new meter that is off if there is none. Returns 0 or a negative errno; -ENOSPC if no meter is
 * left.
 */
int probes_attach(struct probes *probes, struct meter_pool *pool, struct process *process);
/* Their meter is off from here on. */
void probes_detach(struct probes *probes, struct meter_pool *pool);
void probes_wait_for_removals(void);
