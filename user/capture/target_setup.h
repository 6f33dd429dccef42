/* Finds out which targets are in scope, and gives those their mappings, unwind tables and probes.
 */
#pragma once

#include "capture/scope.h"
#include "capture/targets.h"
#include "symbols/symbolizer.h"

struct target_setup {
    struct targets targets;
    const struct scope *scope;
    struct programs *programs;
    struct symbolizer *symbolizer;
    struct probe_manager *probes;
    struct modules *modules;
    struct notes *notes;
    struct unwind_loader unwind_loader;
    int64_t recording_since; /* or 0 */
    size_t count_in_scope;
    VECTOR(int) postponed;
    int64_t resumed_at;
    size_t jobs_ended; /* by then, of those that they wait for */
};

void target_setup_init(struct target_setup *setup, const struct scope *scope,
                       struct programs *programs, struct symbolizer *symbolizer,
                       struct probe_manager *probes);
/* Ends each target, and notes what was missed of it. It may be called again, or on a zeroed one. */
void target_setup_end(struct target_setup *setup);
/* After that, and when no job is unfinished. */
void target_setup_free(struct target_setup *setup);

/* Takes in the processes that are running already, or again after task events were lost. */
void target_setup_scan(struct target_setup *setup);
/* After the first scan: starts the slow work on the files that the command will probably load. */
void target_setup_expect_command(struct target_setup *setup);
/* For the targets that have changed. */
void target_setup_prepare(struct target_setup *setup);
/*
 * The process that a sample came from, ready for its frames to be named; NULL when out of memory. A
 * runtime that is found here has its probes started at once, since naming its first stack takes
 * long.
 */
struct target *target_setup_sampled(struct target_setup *setup, const struct sample_key *key);
/* Notes what stayed unnamed or was missed in each process since the last call, and why. */
void target_setup_note(struct target_setup *setup);
/* Closes files that no process has mapped any more. */
void target_setup_sweep_files(struct target_setup *setup);
