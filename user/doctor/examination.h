/* Finds out what a capture would get of each .NET process, without probing or contacting any. */
#pragma once

#include "capture/options.h"
#include "doctor/host_checks.h"
#include "runtimes/runtime.h"

/* Texts are literals. */
struct finding {
    enum verdict verdict;
    const char *problem; /* with its remedy; or NULL */
    bool needs_session;
};

/* What can be told of its waits, beyond their stacks. */
enum insight {
    INSIGHT_POOL,
    INSIGHT_DEADLOCKS,
    INSIGHT_HOLDERS, /* in the event contention */
    INSIGHT_COUNT,
};

struct examined_process {
    uint64_t pid;
    char name[PROCESS_NAME_SIZE], container_id[CONTAINER_ID_SIZE];
    const char *runtime; /* NULL if only its threads' names could be read */
    char version[32];
    struct runtime_facts facts;
    const char *version_problem; /* or NULL */
    struct finding events[EVENT_COUNT];
    struct finding waits[INSIGHT_COUNT];
    struct finding memory[2]; /* the parts of it, and `dotprof heap` */
    unsigned sources;         /* a bit for each enum name_source that its runtime has */
    struct finding names[SOURCE_COUNT];
};

struct examination {
    struct host_check host[HOST_CHECK_COUNT + 1]; /* the last one loads the BPF programs */
    VECTOR(struct examined_process) processes;
};

/* Says why on failure. The caller frees `processes` either way. */
bool examination_run(struct examination *examination, struct capture_options *options);
bool examination_is_blocked(const struct examination *examination);
