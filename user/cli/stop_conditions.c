#include "cli/stop_conditions.h"

#include "base/message.h"
#include "system/file.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

static bool watch(struct stop_conditions *stop, int fd, uint32_t once)
{
    struct epoll_event event = {.events = EPOLLIN | once, .data.fd = fd};
    return (fd >= 0 && epoll_ctl(stop->fd, EPOLL_CTL_ADD, fd, &event) == 0) ||
           fail("cannot watch for the end of the capture: %s", strerror(errno));
}

static bool watch_process(struct stop_conditions *stop, int pid)
{
    if (!VECTOR_PUSH(&stop->processes, -1))
        return fail("out of memory");
    int fd = stop->processes.items[stop->running++] = (int)syscall(SYS_pidfd_open, pid, 0);
    return watch(stop, fd, EPOLLONESHOT);
}

bool stop_conditions_open(struct stop_conditions *stop, const struct scope *scope)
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
    *stop = (struct stop_conditions){.fd = epoll_create1(EPOLL_CLOEXEC),
                                     .command_pid = scope->command_pid};
    stop->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    if (!watch(stop, stop->signals, 0))
        return false;
    if (scope->command_pid)
        return watch_process(stop, scope->command_pid);
    VECTOR_FOR_EACH (pid, &scope->pids)
        if (!scope_is_open(scope) && !watch_process(stop, *pid))
            return false;
    return true;
}

void stop_conditions_close(struct stop_conditions *stop)
{
    VECTOR_FOR_EACH (fd, &stop->processes)
        close_fd(fd);
    VECTOR_FREE(&stop->processes);
    close_fd(&stop->signals);
    close_fd(&stop->fd);
}

static void take_signals(struct stop_conditions *stop)
{
    for (struct signalfd_siginfo info; read(stop->signals, &info, sizeof(info)) == sizeof(info);) {
        stop->is_signalled = true;
        /* The sender means the command too. A terminal's Ctrl-C has reached it already. */
        if (stop->command_pid && info.ssi_code != SI_KERNEL)
            kill(stop->command_pid, (int)info.ssi_signo);
    }
}

bool stop_conditions_check(struct stop_conditions *stop)
{
    for (struct epoll_event event; epoll_wait(stop->fd, &event, 1, 0) == 1;) {
        if (event.data.fd == stop->signals)
            take_signals(stop);
        else
            stop->running--;
    }
    return stop->is_signalled || (stop->processes.count && !stop->running);
}

bool stop_conditions_command_runs(const struct stop_conditions *stop)
{
    return stop->command_pid && stop->running;
}

void stop_conditions_await_command(struct stop_conditions *stop)
{
    while (stop_conditions_command_runs(stop)) {
        poll(&(struct pollfd){.fd = stop->fd, .events = POLLIN}, 1, -1);
        stop_conditions_check(stop);
    }
}
