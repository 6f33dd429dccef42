/* The threads in a profile of `dotprof threads`, in the order in which they are shown. */
#pragma once

#include "model/wait_kind.h"
#include "report/threads/threads.h"
#include "report/view.h"

struct shown_thread {
    struct profile_sample sample;
    int64_t pid, id, waited, holder, deadlock;
    uint32_t process, name, endpoint, lock; /* strings' ids */
    uint32_t stack;                         /* equal for those that show the same frames */
    uint32_t group_size;                    /* in the first of a group; or 0 */
    enum wait_kind wait;
    bool is_running, has_managed, has_application, is_abandoned;
};

/* Async chains that are alike. */
struct shown_chains {
    struct profile_sample sample;
    size_t depth; /* the libraries' methods beyond it lead to the application, and are not shown */
    int64_t pid, count;
    int64_t group_size;       /* the counts of those that show the same, in the first; or 0 */
    uint32_t endpoint, state; /* strings' ids; the state is 0 if a thread runs them */
    bool is_request, is_idle, is_estimate;
};

/* By process. Threads that show the same are neighbours, and the more telling groups come first. */
struct thread_groups {
    struct view view;
    VECTOR(struct shown_thread) threads;
    VECTOR(struct shown_chains) pending; /* requests first, then by group_size */
    struct id_map by_id;                 /* a thread's number in the list, from 1 */
};

/* False when out of memory. Close them either way. */
bool thread_groups_open(struct thread_groups *groups, const struct profile *profile);
void thread_groups_close(struct thread_groups *groups);

/* The thread that holds its lock; or NULL. */
const struct shown_thread *thread_groups_holder(const struct thread_groups *groups,
                                                const struct shown_thread *thread);
/* The end of the threads of the same process. */
const struct shown_thread *thread_groups_process_end(const struct thread_groups *groups,
                                                     const struct shown_thread *first);
/* Of a process; or NULL. */
const struct vitals *thread_groups_vitals(const struct thread_groups *groups, int64_t pid);
/* Where a stack has managed frames, the others are left out. */
bool thread_shows_frame(const struct view *view, bool has_managed, uint32_t location);

static inline const char *chains_state(const struct profile *profile,
                                       const struct shown_chains *chains)
{
    return chains->state ? profile_string(profile, chains->state) : "running";
}

static inline const char *thread_state(const struct shown_thread *thread)
{
    return thread->is_running ? "running" : wait_kind_name(thread->wait);
}
