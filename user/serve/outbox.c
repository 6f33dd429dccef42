#include "serve/outbox.h"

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

struct outbox {
    struct destination destination;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    _Atomic int64_t given_up_at;
    /* Under the lock. A parcel is out of the queue while it is attempted. */
    struct parcel *first, *last;
    struct outbox_counts counts;
    int64_t logged_at[OUTCOME_COUNT];
    int64_t resumes_at;
    unsigned failures; /* in a row */
    bool is_closing, is_failing;
};

static struct timespec timespec_of(int64_t time)
{
    return (struct timespec){time / SECOND, time % SECOND};
}

static struct parcel *take_first(struct outbox *outbox)
{
    struct parcel *parcel = outbox->first;
    outbox->first = parcel->next;
    return parcel;
}

static void put_back(struct outbox *outbox, struct parcel *parcel)
{
    if (!outbox->first)
        outbox->last = parcel;
    parcel->next = outbox->first;
    outbox->first = parcel;
}

static void discard(struct outbox *outbox, struct parcel *parcel)
{
    outbox->counts.queued_bytes -= parcel->bytes.size;
    buffer_free(&parcel->bytes);
    free(parcel);
}

/* Every outcome is counted, but an outage must not flood the log. */
static void record(struct outbox *outbox, enum outcome outcome, const char *problem)
{
    static const char *const words[OUTCOME_COUNT] = {
        [OUTCOME_FAILED] = "will try again to send",
        [OUTCOME_REFUSED] = "lost a profile: cannot send it",
        [OUTCOME_DROPPED] = "lost a profile that waited to go"};
    outbox->counts.outcomes[outcome]++;
    int64_t now = clock_now(), *logged_at = &outbox->logged_at[outcome];
    if (outcome == OUTCOME_DELIVERED && outbox->is_failing) {
        say("sending to %s works again", outbox->destination.name);
        outbox->is_failing = false;
    } else if (outcome != OUTCOME_DELIVERED && (!*logged_at || now - *logged_at > LOG_INTERVAL)) {
        say("%s to %s: %s", words[outcome], outbox->destination.name, problem);
        outbox->is_failing |= outcome == OUTCOME_FAILED;
        *logged_at = now;
    }
}

/* Spread out, so that a fleet does not come back all at once. */
static int64_t back_off(const struct outbox *outbox)
{
    int64_t time = FIRST_BACK_OFF, now = clock_now();
    for (unsigned i = 1; i < outbox->failures && time < LONGEST_BACK_OFF; i++)
        time = 2 * time < LONGEST_BACK_OFF ? 2 * time : LONGEST_BACK_OFF;
    return time - (int64_t)(hash_bytes(SPAN_OF(now)) % (uint64_t)(time / 4));
}

static void attempt_first(struct outbox *outbox)
{
    const struct destination *destination = &outbox->destination;
    struct parcel *parcel = take_first(outbox);
    struct attempt attempt = {.parcel = parcel, .given_up_at = &outbox->given_up_at};
    enum outcome outcome = OUTCOME_DROPPED;
    pthread_mutex_unlock(&outbox->lock);
    if (destination->max_age && clock_now() - parcel->added_at > destination->max_age)
        buffer_add_text(&attempt.problem, "it is too old by now");
    else
        outcome = destination->deliver(destination->context, &attempt);
    pthread_mutex_lock(&outbox->lock);

    record(outbox, outcome, buffer_text(&attempt.problem));
    buffer_free(&attempt.problem);
    int64_t rest = attempt.rest < LONGEST_REST ? attempt.rest : LONGEST_REST;
    if (outcome == OUTCOME_FAILED) {
        outbox->failures++;
        int64_t least = back_off(outbox);
        rest = rest > least ? rest : least;
        put_back(outbox, parcel);
    } else {
        outbox->failures = 0;
        discard(outbox, parcel);
    }
    outbox->resumes_at = clock_now() + rest;
}

static bool is_finished(const struct outbox *outbox)
{
    return outbox->is_closing &&
           (!outbox->first || outbox->failures >= ATTEMPTS_WHILE_CLOSING ||
            outbox->resumes_at > outbox->given_up_at || clock_now() > outbox->given_up_at);
}

static void *work(void *context)
{
    struct outbox *outbox = context;
    pthread_mutex_lock(&outbox->lock);
    while (!is_finished(outbox)) {
        struct timespec until = timespec_of(outbox->resumes_at);
        if (!outbox->first)
            pthread_cond_wait(&outbox->changed, &outbox->lock);
        else if (clock_now() < outbox->resumes_at)
            pthread_cond_clockwait(&outbox->changed, &outbox->lock, CLOCK_MONOTONIC, &until);
        else
            attempt_first(outbox);
    }
    pthread_mutex_unlock(&outbox->lock);
    return NULL;
}

struct outbox *outbox_open(struct destination destination)
{
    struct outbox *outbox = malloc(sizeof(*outbox));
    if (outbox) {
        *outbox = (struct outbox){.destination = destination,
                                  .lock = PTHREAD_MUTEX_INITIALIZER,
                                  .changed = PTHREAD_COND_INITIALIZER,
                                  .given_up_at = INT64_MAX};
        if (pthread_create(&outbox->thread, NULL, work, outbox) == 0)
            return outbox;
    }
    free(outbox);
    say("cannot start a thread to send to %s; raise the limit on processes", destination.name);
    return NULL;
}

void outbox_add(struct outbox *outbox, const char *name, struct buffer *bytes)
{
    struct parcel *parcel = bytes->failed ? NULL : malloc(sizeof(*parcel));
    pthread_mutex_lock(&outbox->lock);
    while (outbox->first &&
           outbox->counts.queued_bytes + bytes->size > outbox->destination.queue_size) {
        discard(outbox, take_first(outbox));
        record(outbox, OUTCOME_DROPPED, "the queue is full");
    }
    if (parcel) {
        *parcel = (struct parcel){.bytes = *bytes, .added_at = clock_now()};
        *bytes = (struct buffer){0};
        snprintf(parcel->name, sizeof(parcel->name), "%s", name);
        *(outbox->first ? &outbox->last->next : &outbox->first) = parcel;
        outbox->last = parcel;
        outbox->counts.queued_bytes += parcel->bytes.size;
        pthread_cond_signal(&outbox->changed);
    } else {
        record(outbox, OUTCOME_DROPPED, "out of memory");
    }
    pthread_mutex_unlock(&outbox->lock);
}

struct outbox_counts outbox_counts(struct outbox *outbox)
{
    pthread_mutex_lock(&outbox->lock);
    struct outbox_counts counts = outbox->counts;
    pthread_mutex_unlock(&outbox->lock);
    return counts;
}

bool outbox_close(struct outbox *outbox, int64_t deadline)
{
    if (!outbox)
        return true;
    pthread_mutex_lock(&outbox->lock);
    outbox->is_closing = true;
    outbox->given_up_at = deadline;
    outbox->resumes_at = outbox->failures = 0;
    pthread_cond_signal(&outbox->changed);
    pthread_mutex_unlock(&outbox->lock);

    struct timespec until = timespec_of(deadline + ABORT_TIME);
    if (pthread_clockjoin_np(outbox->thread, NULL, CLOCK_MONOTONIC, &until) != 0)
        return fail("lost the profiles that waited to go to %s: it does not respond",
                    outbox->destination.name);
    size_t left = 0;
    for (; outbox->first; left++)
        discard(outbox, take_first(outbox));
    if (left)
        say("lost the profiles that still waited to go to %s: %zu", outbox->destination.name, left);
    free(outbox);
    return true;
}
