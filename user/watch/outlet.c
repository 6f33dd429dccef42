#include "watch/outlet.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

enum {
    LARGEST_QUEUE = 4 << 20,
};

void outlet_add(struct outlet *outlet, struct span text)
{
    struct buffer *queue = &outlet->queue;
    if (outlet->sent > queue->size / 2) {
        memmove(queue->data, queue->data + outlet->sent, queue->size - outlet->sent);
        buffer_truncate(queue, queue->size - outlet->sent);
        outlet->sent = 0;
    }
    if (text.size && queue->size - outlet->sent < LARGEST_QUEUE && buffer_reserve(queue, text.size))
        buffer_add(queue, text);
    else
        outlet->dropped++;
    queue->failed = false; /* what it holds is intact */
}

/* O_NONBLOCK would also change the shell's terminal. A writable pipe takes PIPE_BUF at once. */
bool outlet_send(struct outlet *outlet, int patience)
{
    while (!outlet->error) {
        struct span rest = span_after(buffer_span(&outlet->queue), outlet->sent);
        struct pollfd out = {.fd = STDOUT_FILENO, .events = POLLOUT};
        poll(&out, 1, rest.size ? patience : 0);
        if (out.revents & (POLLERR | POLLHUP | POLLNVAL))
            outlet->error = out.revents & POLLNVAL ? EBADF : EPIPE;
        if (outlet->error || !rest.size || !(out.revents & POLLOUT))
            return !rest.size;
        ssize_t size = write(STDOUT_FILENO, rest.data, span_head(rest, PIPE_BUF).size);
        if (size < 0 && errno != EINTR && errno != EAGAIN)
            outlet->error = errno;
        outlet->sent += size > 0 ? (size_t)size : 0;
    }
    return false;
}
