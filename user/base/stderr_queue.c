#include "base/stderr_queue.h"

#include "base/buffer.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define FLUSH_TIMEOUT SECOND
#define PROMPT_READER (50 * MILLISECOND)

enum {
    QUEUE_SIZE = 256 << 10,
    LARGEST_PIPE = 1 << 20, /* that needs no capability */
};

/* What the writer takes at once. The dropped lines came after the text. */
struct batch {
    struct buffer text;
    size_t results_size;
    uint64_t dropped;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct batch waiting;
    bool is_open, has_writer, is_writing;
    _Atomic bool has_progressed; /* since a flush last timed out */
} queue = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .has_progressed = true};

/* O_NONBLOCK is shared, so another program may have set it. */
static bool write_all(struct span text)
{
    while (text.size) {
        ssize_t size = write(STDERR_FILENO, text.data, span_head(text, PIPE_BUF).size);
        if (size < 0 && errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else if (size <= 0 && errno != EINTR)
            return false;
        text = span_after(text, size > 0 ? (size_t)size : 0);
        queue.has_progressed = true;
    }
    return true;
}

/* A line at a time, so that other writers of a pipe cannot split one. Returns the lines lost. */
static uint64_t write_lines(struct span text)
{
    uint64_t lost = 0;
    while (text.size) {
        struct span line = span_head(text, span_find(text, "\n") + 1);
        lost += !write_all(line) && span_ends_with(line, "\n");
        text = span_after(text, line.size);
    }
    return lost;
}

static bool tell_of_loss(uint64_t lines)
{
    char text[160];
    snprintf(text, sizeof(text),
             "dotprof: lost %llu lines of this log: standard error did not take them; check its "
             "reader or its disk\n",
             (unsigned long long)lines);
    return write_all(span_from(text));
}

static bool is_empty(const struct batch *batch)
{
    return !batch->text.size && !batch->dropped;
}

static void *run_writer(void *nothing)
{
    for (uint64_t untold = 0;;) {
        pthread_mutex_lock(&queue.lock);
        queue.is_writing = false;
        queue.has_progressed = true;
        pthread_cond_broadcast(&queue.changed);
        while (is_empty(&queue.waiting))
            pthread_cond_wait(&queue.changed, &queue.lock);
        struct batch batch = queue.waiting;
        queue.waiting = (struct batch){0};
        queue.is_writing = true;
        pthread_mutex_unlock(&queue.lock);

        untold += write_lines(buffer_span(&batch.text)) + batch.dropped;
        buffer_free(&batch.text);
        if (untold && tell_of_loss(untold))
            untold = 0;
    }
    return nothing;
}

static bool is_idle(void)
{
    return !queue.is_writing && is_empty(&queue.waiting);
}

static void enqueue(struct span text, enum text_worth worth)
{
    struct batch *batch = &queue.waiting;
    bool fits =
        worth == TEXT_RESULT ||
        (worth == TEXT_LINE ? batch->text.size - batch->results_size < QUEUE_SIZE : is_idle());
    if (fits && buffer_reserve(&batch->text, text.size)) {
        buffer_add(&batch->text, text);
        batch->results_size += worth == TEXT_RESULT ? text.size : 0;
    } else {
        batch->dropped += worth != TEXT_PASSING;
    }
    batch->text.failed = false; /* what it holds is intact */
    pthread_cond_broadcast(&queue.changed);
}

void stderr_queue_add(struct span text, enum text_worth worth)
{
    int saved_errno = errno;
    pthread_mutex_lock(&queue.lock);
    if (queue.is_open)
        enqueue(text, worth);
    else
        write_lines(text);
    pthread_mutex_unlock(&queue.lock);
    errno = saved_errno;
}

static void flush_at_exit(void)
{
    stderr_queue_flush();
}

void stderr_queue_open(void)
{
    pthread_mutex_lock(&queue.lock);
    if (!queue.is_open)
        queue.is_open = atexit(flush_at_exit) == 0;
    pthread_mutex_unlock(&queue.lock);
}

/* It takes no signal. Without it, callers have to write for themselves. */
static void start_writer(void)
{
    if (!queue.is_open || queue.has_writer)
        return;
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    queue.has_writer = pthread_create(&thread, NULL, run_writer, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (queue.has_writer) {
        pthread_detach(thread);
        return;
    }
    queue.is_open = false;
    write_lines(buffer_span(&queue.waiting.text));
    buffer_free(&queue.waiting.text);
    queue.waiting = (struct batch){0};
    write_all(span_from("dotprof: cannot start a thread for the log, so a reader that stops would "
                        "stop dotprof; raise the limit on processes\n"));
}

void stderr_queue_start(void)
{
    stderr_queue_open();
    pthread_mutex_lock(&queue.lock);
    start_writer();
    pthread_mutex_unlock(&queue.lock);
}

static bool await_idle(int64_t deadline)
{
    struct timespec until = {deadline / SECOND, deadline % SECOND};
    while (!is_idle() &&
           pthread_cond_clockwait(&queue.changed, &queue.lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    return is_idle();
}

bool stderr_queue_flush(void)
{
    int64_t start = clock_now();
    pthread_mutex_lock(&queue.lock);
    start_writer();
    /* A reader that has let one wait pass gets no other. */
    if (queue.has_progressed && !await_idle(start + PROMPT_READER)) {
        /* A pager reads on when its user does. A pipe can hold the rest after dotprof has gone. */
        fcntl(STDERR_FILENO, F_SETPIPE_SZ, LARGEST_PIPE);
        queue.has_progressed = false;
        await_idle(start + FLUSH_TIMEOUT);
    }
    bool is_still_read = !is_idle() && queue.has_progressed;
    pthread_mutex_unlock(&queue.lock);
    return is_still_read;
}
