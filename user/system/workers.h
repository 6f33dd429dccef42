/*
 * Runs jobs on threads that start when there is work and end when there is none. One thread, the
 * owner, submits the jobs and finishes them.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct job;

struct job_kind {
    void (*run)(struct job *job);    /* on a worker, with nothing that the owner changes */
    void (*finish)(struct job *job); /* on the owner; it may free the job, and submit others */
    unsigned at_once, at_once_in_lane;
    bool may_stall; /* so the owner never runs it, even if no thread can start */
};

/* The first member of a job's own data. The jobs of a kind and a lane start in order. */
struct job {
    const struct job_kind *kind;
    uint64_t lane;
    struct job *next;
};

struct job_list {
    struct job *first, **end;
};

struct workers {
    int wake; /* readable when a job can be finished */
    size_t unfinished;
    pthread_mutex_t lock;
    pthread_cond_t has_run;
    struct job_list queued, running, done;
};

/* False, with errno, on failure. It may be closed either way. */
bool workers_open(struct workers *workers);
/* No job may be unfinished. */
void workers_close(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);
/* Finishes the jobs that have run, and tries again to start threads that could not. */
void workers_finish(struct workers *workers);
/* The same, once a job has run or the deadline has passed. */
void workers_wait(struct workers *workers, int64_t deadline);
/* Finishes this job alone, if it has run by the deadline. Returns whether it has. */
bool workers_await(struct workers *workers, struct job *job, int64_t deadline);

/* Whether any job of this process is running or queued. If so, it must end without its libraries'
 * clean-up.
 */
bool workers_are_running(void);
