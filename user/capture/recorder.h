/* Puts samples into the profile: each new stack as it is announced, and its repeats later. */
#pragma once

#include "capture/targets.h"

enum column {
    COLUMN_SAMPLES,
    COLUMN_CPU,
    COLUMN_GC_TRIGGERS,
    COLUMN_INDUCED_GCS,
    COLUMN_ALLOC_OBJECTS,
    COLUMN_ALLOC_SPACE,
    COLUMN_COUNT,
};

struct recorder {
    struct profile *profile;
    struct symbolizer *symbolizer;
    struct dotprof_bpf *bpf;
    size_t columns[COLUMN_COUNT]; /* each one's place among the profile's sample types */
    struct id_map stacks;         /* by id: what was made of the announcement */
    struct id_map uncounted;      /* the ids in the BPF map of that name */
    uint64_t dropped;             /* samples for which there was no memory */
};

/* Sets the profile's sample types. */
void recorder_init(struct recorder *recorder, const struct capture_options *options,
                   struct symbolizer *symbolizer, struct dotprof_bpf *bpf);
void recorder_free(struct recorder *recorder);

/* `target` is NULL if there was no memory for it. */
void recorder_add(struct recorder *recorder, struct target *target,
                  const struct announcement *announcement, struct span words);
/* Moves the counts of earlier epochs out of BPF. Their announcements must have been added. */
void recorder_collect(struct recorder *recorder);
