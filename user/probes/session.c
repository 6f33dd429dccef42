#include "probes/session.h"

#include "base/clock.h"
#include "probes/relay.h"
#include "probes/send_timeout.h"
#include "process/diagnostics_socket.h"
#include "process/procfs.h"
#include "system/file.h"

#include <errno.h>

#define FIRST_RETRY_DELAY (25 * MILLISECOND)
#define LONGEST_ENABLING (500 * MILLISECOND)

enum {
    MAX_DOUBLINGS = 6,   /* of that delay */
    RETRIES_AT_EXIT = 3, /* a runtime deletes its socket a moment before the process ends */
};

static const char has_ended[] = "it ended before dotprof had opened an EventPipe session";

/* A runtime refuses the commands that are newer than it is. */
static const enum ipc_collect attempts[] = {IPC_COLLECT_FILTERED, IPC_COLLECT_STACKLESS,
                                            IPC_COLLECT_PLAIN};

/* Whether no thread of it is left. A look that fails for lack of a resource shows nothing. */
static bool is_gone(const struct process *process)
{
    int id = 0;
    errno = 0;
    SCOPED_FD thread = procfs_open_thread(
        process->first_directory >= 0 ? process->first_directory : process->directory, NULL, &id);
    return thread < 0 && !error_is_passing(-errno);
}

static void end(struct session *session, enum session_state state)
{
    if (session_is_live(session)) {
        close_fd(&session->stream);
        close_fd(&session->control);
    }
    buffer_free(&session->reply);
    session->state = state;
    session->sure_at = 0;
}

static void give_up(struct session *session, const char *problem)
{
    buffer_add_text(&session->problem, problem);
    end(session, SESSION_FAILED);
}

static void retry_later(struct session *session, const char *problem)
{
    unsigned doublings = session->retries < MAX_DOUBLINGS ? session->retries : MAX_DOUBLINGS;
    session->retry_at = clock_now() + (FIRST_RETRY_DELAY << doublings);
    session->retries++;
    buffer_add_text(&session->problem, problem);
    end(session, SESSION_UNUSED);
}

/* A channel of the relay, or a negative errno. */
static int send_command(const struct process *process, const struct buffer *command)
{
    struct located_file socket = {.fd = -1};
    int error = command->failed ? -ENOMEM : diagnostics_socket_locate(process, &socket);
    int channel = error ? error : relay_send(&socket, process->pid, buffer_span(command));
    close_fd(&socket.fd);
    return channel;
}

const char *session_socket_problem(const struct process *process, int error)
{
    if (is_gone(process))
        return has_ended;
    if (error_is_passing(error))
        return "its diagnostics socket cannot be reached now; check the mount of its temporary "
               "directory, and `ulimit -n`";
    return error == -ENOENT ? "its diagnostics socket is off; start it without "
                              "DOTNET_EnableDiagnostics=0, and with a writable TMPDIR"
                            : "its diagnostics socket was deleted from its temporary directory; "
                              "only a restart of the process creates it again";
}

const char *session_why_not_open(const struct session *session, const struct process *process)
{
    if (is_gone(process))
        return has_ended;
    if (session->state == SESSION_ASKED)
        return "its diagnostics socket did not answer; is the process stopped, or held by a "
               "debugger?";
    return session->retries ? buffer_text(&session->problem)
                            : "its runtime had not finished starting";
}

/* `result` is a negative errno, or how the relay said that the connection ended. */
static void handle_no_answer(struct session *session, const struct process *process, int result)
{
    if (result == RELAY_LOST) {
        retry_later(session,
                    "dotprof-relay, which holds the sessions, did not keep running; it needs CPU "
                    "time, descriptors, and the system calls close_range and timer_create");
    } else if (error_is_passing(result)) {
        buffer_printf(&session->problem, "cannot connect to its diagnostics socket: %s",
                      strerror(-result));
        retry_later(session, result == -EMFILE ? "; raise ulimit -n" : "; dotprof keeps trying");
    } else if (is_gone(process)) {
        session->has_lost_process = true;
        give_up(session, has_ended);
    } else if (result == -ENOENT || result == -ENOTSOCK) {
        /* Through a thread that has just exited, nothing is found. */
        bool may_pass = (result == -ENOTSOCK && session->retries < RETRIES_AT_EXIT) ||
                        !procfs_is_live(process->directory);
        (may_pass ? retry_later : give_up)(session, session_socket_problem(process, result));
    } else if (result == RELAY_CLOSED) {
        give_up(session, "its diagnostics socket closed without an answer");
    } else if (result == -EPERM) {
        give_up(session, "another process listens at the path of its diagnostics socket");
    } else {
        buffer_printf(&session->problem, "cannot connect to its diagnostics socket: %s",
                      strerror(-result));
        give_up(session, result == -EACCES ? "; run with CAP_DAC_OVERRIDE" : "");
    }
}

static void ask(struct session *session, const struct process *process)
{
    SCOPED_BUFFER(command);
    end(session, SESSION_UNUSED);
    buffer_free(&session->problem);
    ipc_add_collect(&command, attempts[session->attempt], session->gate);
    int channel = send_command(process, &command);
    if (channel < 0) {
        handle_no_answer(session, process, channel);
        return;
    }
    session->state = SESSION_ASKED;
    session->stream = channel;
    session->control = -1;
}

void session_start(struct session *session, const struct process *process, enum ipc_gate gate)
{
    session->gate = gate;
    if (clock_now() >= session->retry_at)
        ask(session, process);
}

static void protect(struct session *session, const struct process *process)
{
    int error = send_timeout_set(process);
    buffer_free(&session->warning);
    if (error && !is_gone(process))
        buffer_printf(&session->warning,
                      "its EventPipe session has no time-out, so it could not exit while the "
                      "freezer of cgroup v1 holds dotprof: %s; allow the system call pidfd_getfd, "
                      "or use --passive",
                      strerror(-error));
}

static void read_reply(struct session *session, const struct process *process)
{
    uint64_t value = 0;
    enum ipc_reply reply = ipc_read_reply(buffer_span(&session->reply), &value);
    if (session->reply.failed) {
        handle_no_answer(session, process, -ENOMEM);
    } else if (reply == IPC_ACCEPTED && !session->sure_at) {
        /*
         * .NET 11 answers before its events are on. It takes one command at a time, so its answer
         * to another, which stops no session, shows that they are.
         */
        SCOPED_BUFFER(command);
        ipc_add_stop(&command, 0);
        session->control = send_command(process, &command);
        session->sure_at = clock_now() + LONGEST_ENABLING;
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
    bool was_asked = session->state == SESSION_ASKED;
    if (session->state == SESSION_STOPPING && relay_receive(session->control, &session->reply) < 0)
        end(session, SESSION_ENDED);
    while (session_is_live(session)) {
        int result = relay_receive(session->stream, &session->reply);
        if (result == RELAY_WAITING)
            break;
        if (result == RELAY_ANSWER && session->state == SESSION_ASKED)
            read_reply(session, process);
        else if (result == RELAY_ANSWER)
            continue;
        else if (session->state == SESSION_ASKED ||
                 (was_asked && (result == RELAY_LOST || is_gone(process))))
            handle_no_answer(session, process, result);
        else
            end(session, SESSION_ENDED);
        session->was_cut |= result == RELAY_LOST && session->state == SESSION_ENDED;
    }
    SCOPED_BUFFER(ignored);
    if (session->state == SESSION_ASKED && session->sure_at &&
        (clock_now() > session->sure_at ||
         relay_receive(session->control, &ignored) != RELAY_WAITING)) {
        close_fd(&session->control);
        session->state = SESSION_OPEN;
        protect(session, process);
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
    buffer_free(&session->warning);
    session->retries = session->was_cut = 0;
    session->retry_at = 0;
}
