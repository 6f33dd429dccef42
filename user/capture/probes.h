/* Uprobes on one process's runtime. */
#pragma once

#include "capture/programs.h"
#include "dotnet/tracepoints.h"

/* A zeroed one with the first three fields set is ready. */
struct prober {
    struct dotprof_bpf *bpf;
    const struct capture_options *options;
    struct notes *notes;
    struct id_map tracepoints; /* by module */
};

/* A zeroed one has none. */
struct probes {
    struct bpf_link *links[TRACEPOINT_COUNT];
};

/* Also waits until every probe is removed. */
void prober_free(struct prober *prober);
/* Attaches what the options ask for, and notes each probe that cannot be had. */
void probes_attach(struct probes *probes, struct prober *prober, const struct process *process,
                   const struct module *runtime);
void probes_detach(struct probes *probes);
