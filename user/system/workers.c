#include "system/workers.h"

#include "base/clock.h"
#include "system/file.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

#define THREAD_RETRY (100 * MILLISECOND)

struct start {
    struct workers *workers;
    struct job *job;
};

static atomic_int jobs_to_run;

static void append(struct job_list *list, struct job *job)
{
    job->next = NULL;
    *(list->first ? list->end : &list->first) = job;
    list->end = &job->next;
}

/* False if it is not there. */
static bool take_out(struct job_list *list, const struct job *job)
{
    struct job **link = &list->first;
    while (*link && *link != job)
        link = &(*link)->next;
    if (!*link)
        return false;
    *link = job->next;
    list->end = job->next ? list->end : link;
    return true;
}

bool workers_open(struct workers *workers)
{
    /* An arena for each thread would keep what its largest job has freed. */
    mallopt(M_ARENA_MAX, 1);
    *workers = (struct workers){.wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .has_run = PTHREAD_COND_INITIALIZER};
    return workers->wake >= 0;
}

void workers_close(struct workers *workers)
{
    /* The last worker may still be on its way out of the lock. */
    pthread_mutex_lock(&workers->lock);
    close_fd(&workers->wake);
    pthread_mutex_unlock(&workers->lock);
}

static bool has_room(const struct workers *workers, const struct job *job)
{
    unsigned of_kind = 0, in_lane = 0;
    for (const struct job *other = workers->running.first; other; other = other->next) {
        of_kind += other->kind == job->kind;
        in_lane += other->kind == job->kind && other->lane == job->lane;
    }
    return of_kind < job->kind->at_once && in_lane < job->kind->at_once_in_lane;
}

static struct job *next_with_room(const struct workers *workers, struct job *job)
{
    while (job && !has_room(workers, job))
        job = job->next;
    return job;
}

static void begin(struct workers *workers, struct job *job)
{
    take_out(&workers->queued, job);
    append(&workers->running, job);
}

/* Takes the lock. */
static void run(struct workers *workers, struct job *job)
{
    job->kind->run(job);
    pthread_mutex_lock(&workers->lock);
    take_out(&workers->running, job);
    append(&workers->done, job);
    jobs_to_run--;
    eventfd_write(workers->wake, 1);
    pthread_cond_signal(&workers->has_run);
}

static void *work(void *context)
{
    struct start start = *(struct start *)context;
    struct workers *workers = start.workers;
    free(context);
    for (struct job *job = start.job; job;) {
        run(workers, job);
        if ((job = next_with_room(workers, workers->queued.first)))
            begin(workers, job);
        pthread_mutex_unlock(&workers->lock);
    }
    return NULL;
}

static bool start_thread(struct workers *workers, struct job *job)
{
    pthread_t thread;
    struct start *start = malloc(sizeof(*start));
    if (!start)
        return false;
    *start = (struct start){workers, job};
    if (pthread_create(&thread, NULL, work, start) == 0)
        return pthread_detach(thread) == 0;
    free(start);
    return false;
}

/* Under the lock. */
static void start_queued(struct workers *workers)
{
    for (struct job *job = workers->queued.first; (job = next_with_room(workers, job));) {
        struct job *next = job->next;
        if (start_thread(workers, job)) {
            begin(workers, job);
        } else if (!job->kind->may_stall) {
            begin(workers, job);
            pthread_mutex_unlock(&workers->lock);
            run(workers, job);
            next = workers->queued.first;
        }
        job = next;
    }
}

void workers_submit(struct workers *workers, struct job *job)
{
    workers->unfinished++;
    jobs_to_run++;
    pthread_mutex_lock(&workers->lock);
    append(&workers->queued, job);
    if (has_room(workers, job))
        start_queued(workers);
    pthread_mutex_unlock(&workers->lock);
}

static void finish(struct workers *workers, struct job *job)
{
    workers->unfinished--;
    job->kind->finish(job);
}

void workers_finish(struct workers *workers)
{
    while (workers->unfinished) {
        pthread_mutex_lock(&workers->lock);
        struct job *job = workers->done.first;
        if (job) {
            take_out(&workers->done, job);
            eventfd_read(workers->wake, &(eventfd_t){0});
        } else {
            start_queued(workers);
        }
        pthread_mutex_unlock(&workers->lock);
        if (!job)
            return;
        finish(workers, job);
    }
}

/* Under the lock. False once the deadline has passed. */
static bool wait_until(struct workers *workers, int64_t deadline)
{
    struct timespec until = {deadline / SECOND, deadline % SECOND};
    return pthread_cond_clockwait(&workers->has_run, &workers->lock, CLOCK_MONOTONIC, &until) == 0;
}

void workers_wait(struct workers *workers, int64_t deadline)
{
    int64_t retry = clock_now() + THREAD_RETRY;
    pthread_mutex_lock(&workers->lock);
    if (!workers->done.first)
        wait_until(workers, deadline < retry ? deadline : retry);
    pthread_mutex_unlock(&workers->lock);
    workers_finish(workers);
}

bool workers_await(struct workers *workers, struct job *job, int64_t deadline)
{
    bool has_run;
    pthread_mutex_lock(&workers->lock);
    while (!(has_run = take_out(&workers->done, job)) && wait_until(workers, deadline))
        continue;
    if (!workers->done.first)
        eventfd_read(workers->wake, &(eventfd_t){0});
    pthread_mutex_unlock(&workers->lock);
    if (has_run)
        finish(workers, job);
    return has_run;
}

bool workers_are_running(void)
{
    return jobs_to_run > 0;
}
