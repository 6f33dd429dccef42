/*
 * An EventPipe session whose only purpose is to turn the runtime's events on; the relay throws away
 * what it streams. Nothing here blocks, so a process that stalls costs only its own events.
 */
#pragma once

#include "formats/diagnostics/ipc.h"
#include "process/process.h"

enum session_state {
    SESSION_UNUSED,
    SESSION_ASKED,
    SESSION_OPEN,
    SESSION_STOPPING,
    SESSION_ENDED,
    SESSION_FAILED,
};

/* A zeroed one is unused. */
struct session {
    enum session_state state;
    int stream, control; /* the relay's channels */
    enum ipc_gate gate;
    size_t attempt;
    uint64_t id;
    struct buffer reply;
    unsigned retries;
    int64_t retry_at;
    int64_t sure_at;       /* once it is accepted: when it counts as open at the latest */
    bool has_lost_process; /* it failed only because the process had ended */
    bool was_cut;          /* it ended because the relay was held or killed */
    struct buffer problem; /* why it failed or must be tried again, with the remedy */
    struct buffer warning; /* of an open one: how it could still hold up the process, if at all */
};

/*
 * After a failure that may pass, such as a lack of descriptors, the session is unused again. Call
 * this often then: it does nothing until it is time for another try.
 */
void session_start(struct session *session, const struct process *process, enum ipc_gate gate);
/* Reads whatever has arrived. */
void session_advance(struct session *session, const struct process *process);
/* Asks an open session to end; session_advance sees it through. */
void session_stop(struct session *session, const struct process *process);
void session_free(struct session *session);

/* Why a session that has not failed is not open yet, with the remedy. */
const char *session_why_not_open(const struct session *session, const struct process *process);
/* What an error of diagnostics_socket_locate means, with the remedy. */
const char *session_socket_problem(const struct process *process, int error);

/* Whether session->stream is open. */
static inline bool session_is_live(const struct session *session)
{
    return session->state >= SESSION_ASKED && session->state <= SESSION_STOPPING;
}
