#include "cli/endings.h"

#include "base/file.h"
#include "base/message.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool watch(struct endings *endings, int fd, uint32_t once)
{
    struct epoll_event event = {.events = EPOLLIN | once, .data.fd = fd};
    return (fd >= 0 && epoll_ctl(endings->fd, EPOLL_CTL_ADD, fd, &event) == 0) ||
           fail("cannot watch for the end of the capture: %s", strerror(errno));
}

static bool watch_process(struct endings *endings, int pid)
{
    if (!VECTOR_PUSH(&endings->processes, -1))
        return fail("out of memory");
    int fd = endings->processes.items[endings->running++] = (int)syscall(SYS_pidfd_open, pid, 0);
    return watch(endings, fd, EPOLLONESHOT);
}

bool endings_open(struct endings *endings, const struct scope *scope)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    struct sigaction hang_up;
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 &&
        hang_up.sa_handler != SIG_IGN) /* as under nohup */
        sigaddset(&signals, SIGHUP);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    *endings =
        (struct endings){.fd = epoll_create1(EPOLL_CLOEXEC), .command_pid = scope->command_pid};
    endings->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (!watch(endings, endings->signals, 0))
        return false;
    if (scope->command_pid)
        return watch_process(endings, scope->command_pid);
    VECTOR_FOR_EACH (pid, &scope->pids)
        if (!scope_is_open(scope) && !watch_process(endings, *pid))
            return false;
    return true;
}

void endings_close(struct endings *endings)
{
    VECTOR_FOR_EACH (fd, &endings->processes)
        close_fd(fd);
    VECTOR_FREE(&endings->processes);
    close_fd(&endings->signals);
    close_fd(&endings->fd);
}

static void take_signals(struct endings *endings)
{
    for (struct signalfd_siginfo info;
         read(endings->signals, &info, sizeof(info)) == sizeof(info);) {
        endings->is_signalled = true;
        /* The sender means the command too. A terminal's Ctrl-C has reached it already. */
        if (endings->command_pid && info.ssi_code != SI_KERNEL)
            kill(endings->command_pid, (int)info.ssi_signo);
    }
}

bool endings_check(struct endings *endings)
{
    for (struct epoll_event event; epoll_wait(endings->fd, &event, 1, 0) == 1;) {
        if (event.data.fd == endings->signals)
            take_signals(endings);
        else
            endings->running--;
    }
    return endings->is_signalled || (endings->processes.count && !endings->running);
}

bool endings_command_runs(const struct endings *endings)
{
    return endings->command_pid && endings->running;
}

void endings_await_command(struct endings *endings)
{
    while (endings_command_runs(endings)) {
        poll(&(struct pollfd){.fd = endings->fd, .events = POLLIN}, 1, -1);
        endings_check(endings);
    }
}
