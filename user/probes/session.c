#include "probes/session.h"

#include "process/diagnostics_socket.h"
#include "system/file.h"

#include <errno.h>
#include <sys/socket.h>

enum {
    READ_SIZE = 64 * 1024,
    MAX_READS = 64,
};

/* A runtime refuses the commands that are newer than it is. */
static const enum ipc_collect attempts[] = {IPC_COLLECT_FILTERED, IPC_COLLECT_STACKLESS,
                                            IPC_COLLECT_PLAIN};

static void end(struct session *session, enum session_state state)
{
    if (session_is_live(session)) {
        close_fd(&session->stream);
        close_fd(&session->control);
    }
    buffer_free(&session->reply);
    session->state = state;
}

static void give_up(struct session *session, const char *problem)
{
    buffer_add_text(&session->problem, problem);
    end(session, SESSION_FAILED);
}

/* The connection, or a negative errno. */
static int send_command(const struct process *process, const struct buffer *command)
{
    int fd = command->failed ? -ENOMEM : diagnostics_socket_connect(process);
    if (fd < 0 || send(fd, command->data, command->size, MSG_NOSIGNAL) == (ssize_t)command->size)
        return fd;
    close_fd(&fd);
    return -EPIPE;
}

const char *session_socket_problem(int error)
{
    return error == -ENOENT ? "its diagnostics socket is off; start it without "
                              "DOTNET_EnableDiagnostics=0, and with a writable TMPDIR"
                            : "its diagnostics socket was deleted from its temporary directory; "
                              "only a restart of the process creates it again";
}

static void ask(struct session *session, const struct process *process)
{
    SCOPED_BUFFER(command);
    end(session, SESSION_UNUSED);
    ipc_add_collect(&command, attempts[session->attempt], session->gate);
    int fd = send_command(process, &command);
    if (fd >= 0) {
        session->state = SESSION_ASKED;
        session->stream = fd;
        session->control = -1;
    } else if (fd == -ENOENT || fd == -ENOTSOCK) {
        give_up(session, session_socket_problem(fd));
    } else if (fd == -EPERM) {
        give_up(session, "another process listens at the path of its diagnostics socket");
    } else {
        buffer_printf(&session->problem, "cannot connect to its diagnostics socket: %s%s",
                      strerror(-fd), fd == -EACCES ? "; run with CAP_DAC_OVERRIDE" : "");
        end(session, SESSION_FAILED);
    }
}

void session_start(struct session *session, const struct process *process, enum ipc_gate gate)
{
    session->gate = gate;
    ask(session, process);
}

static void read_reply(struct session *session, const struct process *process, struct span bytes)
{
    uint64_t value = 0;
    buffer_add(&session->reply, bytes);
    enum ipc_reply reply = ipc_read_reply(buffer_span(&session->reply), &value);
    if (reply == IPC_ACCEPTED) {
        session->state = SESSION_OPEN;
        session->id = value;
    } else if (reply == IPC_MALFORMED) {
        give_up(session, "its diagnostics socket does not speak the runtime's protocol");
    } else if (reply == IPC_REFUSED && ++session->attempt < COUNT_OF(attempts)) {
        ask(session, process);
    } else if (reply == IPC_REFUSED) {
        buffer_printf(&session->problem,
                      "its runtime refused an EventPipe session with error 0x%08x; it allows 64, "
                      "so end other tracing tools",
                      (unsigned)value);
        end(session, SESSION_FAILED);
    }
}

void session_advance(struct session *session, const struct process *process)
{
    static char bytes[READ_SIZE];
    for (int i = 0; i < MAX_READS && session_is_live(session); i++) {
        ssize_t size = recv(session->stream, bytes, sizeof(bytes), 0);
        if (size < 0 && errno == EAGAIN)
            return;
        if (size > 0 && session->state == SESSION_ASKED)
            read_reply(session, process, (struct span){bytes, (size_t)size});
        else if (size <= 0 && session->state == SESSION_ASKED)
            give_up(session, "its diagnostics socket closed without an answer");
        else if (size <= 0)
            end(session, SESSION_ENDED);
    }
}

void session_stop(struct session *session, const struct process *process)
{
    if (session->state != SESSION_OPEN)
        return;
    SCOPED_BUFFER(command);
    ipc_add_stop(&command, session->id);
    session->control = send_command(process, &command);
    if (session->control >= 0)
        session->state = SESSION_STOPPING;
    else
        end(session, SESSION_ENDED);
}

void session_free(struct session *session)
{
    end(session, SESSION_UNUSED);
    buffer_free(&session->problem);
}
