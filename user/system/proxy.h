/*
 * Makes system calls that may never return, in children named dotprof-proxy. A thread would not do:
 * one that waits for a FUSE server cannot be killed, and keeps its process from ending.
 * Any thread may call these.
 */
#pragma once

#include "base/buffer.h"

#include <limits.h>
#include <sys/stat.h>

enum {
    PROXY_DATA_SIZE = 64 * 1024,
};

struct proxy_question;

struct proxy_answer {
    int64_t result; /* or a negative errno */
    int fd;         /* or -1; the caller closes it */
    struct stat status;
    size_t size; /* of the data */
};

/* Runs in the child, which may not allocate memory. */
typedef void proxy_task(const struct proxy_question *question, struct proxy_answer *answer,
                        char data[PROXY_DATA_SIZE]);

struct proxy_question {
    proxy_task *task;
    int fds[2]; /* the second may be -1 */
    uint64_t numbers[2];
    char text[PATH_MAX];
};

/* How long to wait, and for whom. Once a subject has not answered, it is left alone for a while. */
struct patience {
    uint64_t subject;
    int64_t longest;
    bool is_shared; /* others wait too, so slow answers count against the subject */
};

/*
 * The answer's result; -ETIMEDOUT if none came. Adds its data to `data`, which may be NULL if the
 * task gives none.
 */
int64_t proxy_ask(struct patience patience, const struct proxy_question *question,
                  struct proxy_answer *answer, struct buffer *data);
/* Ends the children that are idle: each keeps a copy of dotprof's memory as it was. */
void proxy_sweep(void);
