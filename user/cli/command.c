#include "cli/command.h"

#include "base/message.h"
#include "cli/exit_status.h"
#include "system/file.h"
#include "system/sudo.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

struct refusal {
    int error;
    int is_about_user;
};

static _Noreturn void run_when_released(const struct command *command, bool keep_output_clear)
{
    char released;
    if (read(command->channel, &released, 1) != 1)
        _exit(STATUS_FAILED);
    if (keep_output_clear)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    struct refusal refusal = {.is_about_user = command->user && !sudo_user_become(command->user)};
    if (!refusal.is_about_user)
        execvp(command->arguments[0], command->arguments);
    refusal.error = errno;
    send(command->channel, &refusal, sizeof(refusal), MSG_NOSIGNAL);
    _exit(refusal.error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN);
}

bool command_fork(struct command *command, char **arguments, bool keep_root, bool keep_output_clear)
{
    const struct file_owner *user = keep_root ? NULL : sudo_user();
    user = user && user->user ? user : NULL;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return fail("cannot start '%s': %s", arguments[0], strerror(errno));
    int pid = fork();
    if (pid == 0) {
        close(ends[0]);
        run_when_released(&(struct command){arguments, 0, ends[1], user}, keep_output_clear);
    }
    if (pid < 0) {
        say("cannot start '%s': %s", arguments[0], strerror(errno));
        close(ends[0]);
    } else {
        *command = (struct command){arguments, pid, ends[0], user};
    }
    close(ends[1]);
    return pid > 0;
}

bool command_release(struct command *command)
{
    struct refusal refusal;
    send(command->channel, "!", 1, MSG_NOSIGNAL);
    /* A successful exec closes the other end. */
    if (read(command->channel, &refusal, sizeof(refusal)) != sizeof(refusal))
        return true;
    if (command->user && (refusal.is_about_user || refusal.error == EACCES))
        return fail("cannot run '%s' as user %u, who called sudo: %s; --keep-root runs it as root",
                    command->arguments[0], command->user->user, strerror(refusal.error));
    return fail("cannot run '%s': %s; check its path", command->arguments[0],
                strerror(refusal.error));
}

int command_wait(struct command *command)
{
    int status;
    close_fd(&command->channel);
    if (waitpid(command->pid, &status, 0) != command->pid)
        return STATUS_FAILED;
    return WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
