#include "watch/stdout_queue.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum {
    LARGEST_QUEUE = 4 << 20,
};

void stdout_queue_add(struct stdout_queue *stdout_queue, struct span text)
{
    struct buffer *queue = &stdout_queue->queue;
    if (stdout_queue->sent > queue->size / 2) {
        memmove(queue->data, queue->data + stdout_queue->sent, queue->size - stdout_queue->sent);
        buffer_truncate(queue, queue->size - stdout_queue->sent);
        stdout_queue->sent = 0;
    }
    if (text.size && queue->size - stdout_queue->sent < LARGEST_QUEUE &&
        buffer_reserve(queue, text.size))
        buffer_add(queue, text);
    else
        stdout_queue->dropped++;
    queue->failed = false; /* what it holds is intact */
}

/* O_NONBLOCK would also change the shell's terminal. A writable pipe takes PIPE_BUF at once. */
bool stdout_queue_send(struct stdout_queue *stdout_queue, int timeout)
{
    while (!stdout_queue->error) {
        struct span rest = span_after(buffer_span(&stdout_queue->queue), stdout_queue->sent);
        struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
        poll(&out, 1, rest.size ? timeout : 0);
        if (out.revents & (POLLERR | POLLHUP | POLLNVAL))
            stdout_queue->error = out.revents & POLLNVAL ? EBADF : EPIPE;
        if (stdout_queue->error || !rest.size || !(out.revents & POLLOUT))
            return !rest.size;
        ssize_t size = write(STDOUT_FILENO, rest.data, span_head(rest, PIPE_BUF).size);
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            stdout_queue->error = errno;
        stdout_queue->sent += size > 0 ? (size_t)size : 0;
    }
    return false;
}
