#include "watch/stdout_queue.h"

#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/major.h>
#include <poll.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    LARGEST_QUEUE = 4 << 20,
};

/* A description of its own: O_NONBLOCK on the shared one would also change the shell's terminal. */
void stdout_queue_prepare(void)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0 || !(S_ISFIFO(status.st_mode) || isatty(STDOUT_FILENO)))
        return;
    if (major(status.st_rdev) == TTYAUX_MAJOR) /* such as /dev/ptmx, which would open another */
        return;
    SCOPED_FD own = open(fd_path(STDOUT_FILENO).text, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (own >= 0)
        dup2(own, STDOUT_FILENO);
}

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

/* A writable socket takes PIPE_BUF at once. */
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
