#include "cli/command.h"

#include "base/file.h"
#include "base/message.h"
#include "cli/exit_status.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void run_when_released(char **arguments, int channel, bool keep_output_clear)
{
    char released;
    if (read(channel, &released, 1) != 1)
        _exit(STATUS_FAILED);
    if (keep_output_clear)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    execvp(arguments[0], arguments);
    int error = errno;
    send(channel, &error, sizeof(error), MSG_NOSIGNAL);
    _exit(error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool command_fork(struct command *command, char **arguments, bool keep_output_clear)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail("cannot start '%s': %s", arguments[0], strerror(errno));
    int pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_when_released(arguments, ends[1], keep_output_clear);
    }
    if (pid < 0) {
        say("cannot start '%s': %s", arguments[0], strerror(errno));
        close(ends[0]);
    } else {
        *command = (struct command){arguments, pid, ends[0]};
    }
    close(ends[1]);
    return pid > 0;
}

bool command_release(struct command *command)
{
    int error;
    send(command->channel, "!", 1, MSG_NOSIGNAL);
    /* A successful exec closes the other end. */
    if (read(command->channel, &error, sizeof(error)) != sizeof(error))
        return true;
    return fail("cannot run '%s': %s; check its path", command->arguments[0], strerror(error));
}

int command_wait(struct command *command)
{
    int status;
    close_fd(&command->channel);
    if (waitpid(command->pid, &status, 0) != command->pid)
        return STATUS_FAILED;
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
