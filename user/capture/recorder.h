/* Puts samples into the profile: each new stack as it is announced, and its repeats later. */
#pragma once

#include "capture/targets.h"

/* A zeroed one with its targets set and its ledger open is ready. */
struct recorder {
    struct targets *targets;
    struct ledger ledger;
    struct id_map stacks;    /* by id: what was made of the announcement */
    struct id_map uncounted; /* the ids in the BPF map of that name */
};

void recorder_free(struct recorder *recorder);

void recorder_add(struct recorder *recorder, const struct sample_record *record, struct span words);
/* Moves the counts of earlier epochs out of BPF. Their announcements must have been added. */
void recorder_collect(struct recorder *recorder);
