#include "system/sandbox.h"

#include "base/clock.h"
#include "system/channel.h"
#include "system/file.h"
#include "system/mapped_file.h"
#include "system/privileges.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define ANSWER_TIMEOUT (60 * SECOND)
#define MAX_HEAP (UINT64_C(2) << 30)

enum {
    SANDBOX_UID = 0x7ffffffe, /* not "nobody", whose other processes could signal ours */
    MAX_MESSAGE_SIZE = 64 << 20,
    REQUEST_FD = 3, /* the starter's only descriptor */
};

/* It comes with a channel, and then the files that it has. */
struct order {
    sandbox_job *job;
    uint64_t has_file[SANDBOX_FILES];
};

static int starter_pid, starter_channel = -1;

/* Sends or receives. A deadline of 0 is none. */
static bool transfer(int channel, short direction, void *bytes, size_t size, int64_t deadline)
{
    for (size_t done = 0; done < size;) {
        char *at = (char *)bytes + done;
        int flags = MSG_NOSIGNAL | (deadline ? MSG_DONTWAIT : 0);
        ssize_t moved = direction == POLLOUT ? send(channel, at, size - done, flags)
                                             : recv(channel, at, size - done, flags);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EAGAIN || clock_now() > deadline)
            return false;
        else
            poll(&(struct pollfd){.fd = channel, .events = direction}, 1, 1000);
    }
    return true;
}

static bool send_message(int channel, struct span message, int64_t deadline)
{
    return transfer(channel, POLLOUT, &message.size, sizeof(message.size), deadline) &&
           transfer(channel, POLLOUT, (char *)message.data, message.size, deadline);
}

static bool receive_message(int channel, struct buffer *message, int64_t deadline)
{
    size_t size = 0;
    if (!transfer(channel, POLLIN, &size, sizeof(size), deadline) || size > MAX_MESSAGE_SIZE)
        return false;
    char *room = buffer_reserve(message, size);
    if (!room || !transfer(channel, POLLIN, room, size, deadline))
        return false;
    buffer_commit(message, size);
    return true;
}

static bool confine_child(const struct span files[SANDBOX_FILES])
{
    uint64_t memory = MAX_HEAP;
    for (int i = 0; i < SANDBOX_FILES; i++)
        memory += files[i].size;
#ifdef __SANITIZE_ADDRESS__
    memory = RLIM_INFINITY; /* its shadow counts */
#endif
    setrlimit(RLIMIT_DATA, &(struct rlimit){memory, memory});
    struct call_filter filter = call_filter_begin();
    call_filter_allow(&filter, "recvfrom sendto brk mmap mremap munmap madvise mprotect futex "
                               "sysinfo setitimer rt_sigreturn exit_group");
    return call_filter_apply(&filter);
}

static _Noreturn void run_child(const struct order *order, int *descriptors)
{
    close(REQUEST_FD);
    int channel = *descriptors++;
    struct span files[SANDBOX_FILES] = {0};
    for (int i = 0; i < SANDBOX_FILES; i++) {
        if (order->has_file[i]) {
            mapped_file_open(*descriptors, &files[i]);
            close_fd(descriptors++);
        }
    }
    sigset_t none;
    sigemptyset(&none);
    signal(SIGPROF, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (bool goes_on = confine_child(files); goes_on;) {
        SCOPED_BUFFER(question);
        SCOPED_BUFFER(answer);
        if (!receive_message(channel, &question, 0))
            break;
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SANDBOX_CPU_SECONDS}, NULL);
        order->job(buffer_span(&question), files, &answer);
        goes_on = !answer.failed && send_message(channel, buffer_span(&answer), 0);
    }
    _exit(EXIT_SUCCESS);
}

static bool take_order(void)
{
    struct order order;
    struct packet packet = {.head = &order, .head_size = sizeof(order)};
    int error = channel_receive(REQUEST_FD, &packet);
    if (!error && fork() == 0)
        run_child(&order, packet.fds);
    for (size_t i = 0; i < packet.fd_count; i++)
        close(packet.fds[i]);
    return error != -EPIPE;
}

static void reap(int number)
{
    (void)number;
    int saved_errno = errno;
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    errno = saved_errno;
}

static bool confine_starter(int channel)
{
    if (setsid() < 0 || dup2(channel, REQUEST_FD) != REQUEST_FD ||
        syscall(SYS_close_range, REQUEST_FD + 1, ~0U, 0) != 0)
        return false;
    for (int fd = 0; fd < REQUEST_FD; fd++)
        close(fd);
    SCOPED_FD score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    file_write_all(score, span_from("1000"));
    /* A container may not allow another user, and then the filter has to do. */
    if (setgroups(0, NULL) == 0 && setgid(SANDBOX_UID) == 0 && setuid(SANDBOX_UID) != 0 &&
        errno != EPERM)
        return false;
    prctl(PR_SET_NAME, "dotprof-parser");
    return privileges_keep(0) && prctl(PR_SET_DUMPABLE, 0) == 0;
}

/* It outlasts the signals that end a capture, since frames are named after them. */
static _Noreturn void run_starter(int channel)
{
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGCHLD);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = reap, .sa_flags = SA_RESTART}, NULL);
    if (!confine_starter(channel))
        _exit(EXIT_FAILURE);
    while (take_order())
        continue;
    kill(0, SIGPROF);
    kill(0, SIGCONT);
    while (wait(NULL) > 0)
        continue;
    _exit(EXIT_SUCCESS);
}

static void end_starter(void)
{
    close_fd(&starter_channel);
    waitpid(starter_pid, NULL, WUNTRACED);
}

void sandbox_prepare(void)
{
    int ends[2];
    if (starter_pid || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return;
    starter_pid = fork();
    if (starter_pid == 0)
        run_starter(ends[1]);
    close(ends[1]);
    starter_channel = ends[0];
    if (starter_pid > 0)
        atexit(end_starter);
}

int sandbox_open(sandbox_job *job, const int files[SANDBOX_FILES])
{
    sandbox_prepare();
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    struct order order = {.job = job};
    struct packet packet = {
        .head = &order, .head_size = sizeof(order), .fd_count = 1, .fds = {ends[1]}};
    for (int i = 0; i < SANDBOX_FILES; i++) {
        order.has_file[i] = files[i] >= 0;
        if (order.has_file[i])
            packet.fds[packet.fd_count++] = files[i];
    }
    int error = channel_send(starter_channel, &packet, MSG_DONTWAIT);
    close(ends[1]);
    if (error)
        close(ends[0]);
    return error ? error : ends[0];
}

bool sandbox_ask(int channel, struct span question, struct buffer *answer)
{
    int64_t deadline = clock_now() + ANSWER_TIMEOUT;
    return send_message(channel, question, deadline) && receive_message(channel, answer, deadline);
}
