/*
 * What each thread in scope is doing now. One that stays off the CPU is read from outside, and one
 * that keeps moving is taken from a sample.
 */
#pragma once

#include "capture/threads/pending_survey.h"
#include "kernel/thread_list.h"
#include "profile/profile.h"

struct surveyed_thread {
    struct thread_record record;
    struct trace trace; /* held; none until it is read */
    bool is_still;      /* or else the trace is a sample's */
    bool is_settled;    /* a second reading has what the first has taught */
    bool is_current;    /* it has not moved from its trace until the end of the last round */
    int read_after;     /* so many rounds */
    int held_since;     /* the round in which its lock was first seen with its holder */
    struct lock_wait lock;
    uint32_t holder;   /* the kernel's id of that thread; or 0 */
    uint32_t deadlock; /* the number of the cycle that it is in, from 1; or 0 */
};

/* A zeroed one is empty. */
struct thread_survey {
    struct sink sink; /* takes the samples */
    struct target_setup *setup;
    struct id_map by_id;
    struct pending_survey pending;
    int rounds;
    bool is_concluded;
};

void thread_survey_init(struct thread_survey *survey, struct target_setup *setup);
void thread_survey_free(struct thread_survey *survey);
/* Looks at all threads, for at most some CPU time. Returns whether each has a sure stack now. */
bool thread_survey_look(struct thread_survey *survey, int64_t longest);

/* The holder of its lock, if that thread's trace is of a time at which it held it; or NULL. */
struct surveyed_thread *thread_survey_holder(const struct thread_survey *survey,
                                             const struct surveyed_thread *thread);

/* In survey_profile.c. */

/* While the processes are there: finds the deadlocks and the pending chains, and labels all. */
void thread_survey_conclude(struct thread_survey *survey);
/* Once the frames have their names. */
void thread_survey_write(struct thread_survey *survey, struct profile *into);

#define SURVEYED_FOR_EACH(thread, survey)                                                          \
    for (size_t position = 0, more = 1; more; more = 0)                                            \
        for (struct surveyed_thread * (thread);                                                    \
             ((thread) = id_map_next_pointer(&(survey)->by_id, &position));)
