/* Takes a census of the heap of each .NET process in scope, or two. It needs no BPF. */
#pragma once

#include "capture/options.h"
#include "profile/profile.h"
#include "runtimes/heap_query.h"

struct heap_progress {
    const struct process *process;
    enum heap_phase phase;
    uint64_t done, all; /* bytes */
};

struct heap_options {
    const struct capture_options *capture; /* for its scope */
    uint64_t most_memory; /* that dotprof may take in all; or 0 for what is at hand */
    /* Is called a few times a second. False stops the census. */
    bool (*may_go_on)(void *context, struct heap_progress progress);
    void *context;
};

struct heap_survey;

/* NULL when out of memory. */
struct heap_survey *heap_survey_open(const struct heap_options *options);
void heap_survey_free(struct heap_survey *survey);
/* Once; or twice, for what has grown. Returns how many processes have a census from this call. */
size_t heap_survey_take(struct heap_survey *survey);
/* Moves the results and the notes into an empty profile. False when out of memory. */
bool heap_survey_write(struct heap_survey *survey, struct profile *into);
