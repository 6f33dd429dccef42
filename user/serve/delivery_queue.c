#include "serve/delivery_queue.h"

#include "base/clock.h"
#include "base/id_map.h"
#include "base/message.h"

#include <pthread.h>
#include <stdio.h>

#define FIRST_BACK_OFF (500 * MILLISECOND)
#define LONGEST_BACK_OFF (60 * SECOND)
#define LONGEST_REST (300 * SECOND)
#define LOG_INTERVAL (60 * SECOND)
#define ABORT_TIME (1500 * MILLISECOND) /* libcurl looks at the clock once a second */

enum {
    ATTEMPTS_WHILE_CLOSING = 3,
};

struct delivery_queue {
    struct destination destination;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic int64_t given_up_at;
    /* Under the lock. A parcel is out of the queue while it is attempted. */
    struct payload *first, *last;
    struct delivery_queue_counts counts;
    int64_t logged_at[OUTCOME_COUNT];
    int64_t resumes_at;
    unsigned failures; /* in a row */
    unsigned outages;  /* those of them that concern every name */
    bool is_closing, is_failing;
};

static struct timespec timespec_of(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

/* Takes the one after `before`, or the first for NULL. */
static struct payload *take(struct delivery_queue *queue, struct payload *before)
{
    struct payload **link = before ? &before->next : &queue->first, *payload = *link;
    *link = payload->next;
    if (queue->last == payload)
        queue->last = before;
    return payload;
}

static void put_back(struct delivery_queue *queue, struct payload *payload)
{
    struct payload **link = &queue->first;
    while (*link && (*link)->added_at < payload->added_at)
        link = &(*link)->next;
    if (!*link)
        queue->last = payload;
    payload->next = *link;
    *link = payload;
}

/* Returns when the next attempt is due, and sets what comes before its parcel. */
static int64_t find_next(const struct delivery_queue *queue, struct payload **before)
{
    int64_t due = INT64_MAX, now = clock_now();
    struct payload *previous = NULL;
    for (struct payload *each = queue->first; each && due > now; each = (previous = each)->next) {
        bool is_given_up = queue->is_closing && each->failures >= ATTEMPTS_WHILE_CLOSING;
        if (!is_given_up && each->put_off_until < due) {
            due = each->put_off_until;
            *before = previous;
        }
    }
    return due > queue->resumes_at ? due : queue->resumes_at;
}

static bool has_failed_parcel(const struct delivery_queue *queue)
{
    for (const struct payload *each = queue->first; each; each = each->next)
        if (each->failures)
            return true;
    return false;
}

static void discard(struct delivery_queue *queue, struct payload *payload)
{
    queue->counts.queued_bytes -= payload->bytes.size;
    buffer_free(&payload->bytes);
    free(payload);
}

/* Every outcome is counted, but an outage must not flood the log. */
static void record(struct delivery_queue *queue, enum outcome outcome, const char *problem)
{
    static const char *const words[OUTCOME_COUNT] = {
        [OUTCOME_FAILED] = "will try again to send",
        [OUTCOME_REFUSED] = "lost a profile: cannot send it",
        [OUTCOME_DROPPED] = "lost a profile that waited to go"};
    queue->counts.outcomes[outcome]++;
    int64_t now = clock_now(), *logged_at = &queue->logged_at[outcome];
    if (outcome == OUTCOME_DELIVERED && queue->is_failing && !has_failed_parcel(queue)) {
        say("sending to %s works again", queue->destination.name);
        queue->is_failing = false;
    } else if (outcome != OUTCOME_DELIVERED && (!*logged_at || now - *logged_at > LOG_INTERVAL)) {
        say("%s to %s: %s", words[outcome], queue->destination.name, problem);
        queue->is_failing |= outcome == OUTCOME_FAILED;
        *logged_at = now;
    }
}

/* Spread out, so that a fleet does not come back all at once. */
static int64_t back_off(unsigned failures)
{
    int64_t time = FIRST_BACK_OFF, now = clock_now();
    for (unsigned i = 1; i < failures && time < LONGEST_BACK_OFF; i++)
        time = 2 * time < LONGEST_BACK_OFF ? 2 * time : LONGEST_BACK_OFF;
    return time - (int64_t)(hash_bytes(SPAN_OF(now)) % (uint64_t)(time / 4));
}

static void put_off_name(struct delivery_queue *queue, const struct payload *failed)
{
    int64_t until = clock_now() + back_off(failed->failures);
    for (struct payload *each = queue->first; each; each = each->next)
        if (strcmp(each->name, failed->name) == 0)
            each->put_off_until = until;
}

static void attempt_next(struct delivery_queue *queue, struct payload *before)
{
    const struct destination *destination = &queue->destination;
    struct payload *payload = take(queue, before);
    struct attempt attempt = {.payload = payload, .given_up_at = &queue->given_up_at};
    enum outcome outcome = OUTCOME_DROPPED;
    pthread_mutex_unlock(&queue->lock);
    if (destination->max_age && clock_now() - payload->added_at > destination->max_age)
        buffer_add_text(&attempt.problem, "it is too old by now");
    else
        outcome = destination->deliver(destination->context, &attempt);
    pthread_mutex_lock(&queue->lock);

    record(queue, outcome, buffer_text(&attempt.problem));
    buffer_free(&attempt.problem);
    int64_t rest = attempt.rest < LONGEST_REST ? attempt.rest : LONGEST_REST;
    if (outcome == OUTCOME_FAILED) {
        payload->failures++;
        queue->failures++;
        put_back(queue, payload);
        if (attempt.concerns_name) {
            put_off_name(queue, payload);
        } else {
            queue->outages++;
            int64_t least = back_off(queue->failures);
            rest = rest > least ? rest : least;
        }
    } else {
        queue->failures = queue->outages = 0;
        discard(queue, payload);
    }
    queue->resumes_at = clock_now() + rest;
}

static bool is_finished(const struct delivery_queue *queue, int64_t due)
{
    return queue->is_closing && (queue->outages >= ATTEMPTS_WHILE_CLOSING ||
                                 due > queue->given_up_at || clock_now() > queue->given_up_at);
}

static void *work(void *context)
{
    struct delivery_queue *queue = context;
    struct payload *before = NULL;
    pthread_mutex_lock(&queue->lock);
    for (int64_t due; !is_finished(queue, due = find_next(queue, &before));) {
        struct timespec until = timespec_of(due);
        if (due == INT64_MAX)
            pthread_cond_wait(&queue->changed, &queue->lock);
        else if (clock_now() < due)
            pthread_cond_clockwait(&queue->changed, &queue->lock, CLOCK_MONOTONIC, &until);
        else
            attempt_next(queue, before);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

struct delivery_queue *delivery_queue_open(struct destination destination)
{
    struct delivery_queue *queue = malloc(sizeof(*queue));
    if (queue) {
        *queue = (struct delivery_queue){.destination = destination,
                                         .lock = PTHREAD_MUTEX_INITIALIZER,
                                         .changed = PTHREAD_COND_INITIALIZER,
                                         .given_up_at = INT64_MAX};
        if (pthread_create(&queue->thread, NULL, work, queue) == 0)
            return queue;
    }
    free(queue);
    say("cannot start a thread to send to %s; raise the limit on processes", destination.name);
    return NULL;
}

void delivery_queue_add(struct delivery_queue *queue, const char *name, struct buffer *bytes)
{
    struct payload *payload = bytes->failed ? NULL : malloc(sizeof(*payload));
    pthread_mutex_lock(&queue->lock);
    while (queue->first &&
           queue->counts.queued_bytes + bytes->size > queue->destination.queue_size) {
        discard(queue, take(queue, NULL));
        record(queue, OUTCOME_DROPPED, "the queue is full");
    }
    if (payload) {
        *payload = (struct payload){.bytes = *bytes, .added_at = clock_now()};
        *bytes = (struct buffer){0};
        snprintf(payload->name, sizeof(payload->name), "%s", name);
        *(queue->last ? &queue->last->next : &queue->first) = payload;
        queue->last = payload;
        queue->counts.queued_bytes += payload->bytes.size;
        pthread_cond_signal(&queue->changed);
    } else {
        record(queue, OUTCOME_DROPPED, "out of memory");
    }
    pthread_mutex_unlock(&queue->lock);
}

struct delivery_queue_counts delivery_queue_counts(struct delivery_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    struct delivery_queue_counts counts = queue->counts;
    pthread_mutex_unlock(&queue->lock);
    return counts;
}

bool delivery_queue_close(struct delivery_queue *queue, int64_t deadline)
{
    if (!queue)
        return true;
    pthread_mutex_lock(&queue->lock);
    queue->is_closing = true;
    queue->given_up_at = deadline;
    queue->resumes_at = queue->failures = queue->outages = 0;
    for (struct payload *each = queue->first; each; each = each->next)
        each->put_off_until = each->failures = 0;
    pthread_cond_signal(&queue->changed);
    pthread_mutex_unlock(&queue->lock);

    struct timespec until = timespec_of(deadline + ABORT_TIME);
    if (pthread_clockjoin_np(queue->thread, NULL, CLOCK_MONOTONIC, &until) != 0)
        return fail("lost the profiles that waited to go to %s: it does not respond",
                    queue->destination.name);
    size_t left = 0;
    for (; queue->first; left++)
        discard(queue, take(queue, NULL));
    if (left)
        say("lost the profiles that still waited to go to %s: %zu", queue->destination.name, left);
    free(queue);
    return true;
}
