/* What a survey keeps of each process. This is for the files of this folder. */
#pragma once

#include "capture/heap/heap_survey.h"
#include "runtimes/runtime.h"
#include "symbols/symbolizer.h"

#define HEAP_IS_DENIED                                                                             \
    "its memory cannot be read; run as root, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"

struct taken_census {
    VECTOR(struct heap_row) rows;
    struct heap_answer answer;
    struct memory_use use;
    bool is_taken;
};

struct surveyed_heap {
    struct process process;
    struct process_names names;
    const struct runtime *runtime;
    struct taken_census censuses[2];
};

struct heap_survey {
    const struct heap_options *options;
    struct model model;
    struct notes notes;
    struct workers workers;
    struct modules modules;
    struct symbolizer symbolizer;
    VECTOR(struct surveyed_heap *) heaps;
    size_t rounds;
    int64_t started[2], wall_start;
    bool is_out_of_memory, is_stopped;
};

/* In one_census.c. It notes what is missing or approximate. */
void surveyed_heap_take(struct heap_survey *survey, struct surveyed_heap *heap,
                        struct taken_census *census);
