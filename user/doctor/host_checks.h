/* What a capture needs of the machine, and of dotprof's place on it. */
#pragma once

enum verdict {
    VERDICT_OK,
    VERDICT_LIMITED, /* a capture runs, but lacks something */
    VERDICT_BLOCKED,
};

struct host_check {
    const char *name;
    enum verdict verdict;
    char finding[160];
    const char *remedy; /* or NULL */
};

enum {
    HOST_CHECK_COUNT = 7,
};

void host_checks_run(struct host_check checks[HOST_CHECK_COUNT]);
