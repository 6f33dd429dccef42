/*
 * An EventPipe session whose only purpose is to turn the runtime's events on; what it streams is
 * thrown away. Nothing here blocks, so a process that stalls costs only its own events.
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
    int stream, control;
    enum ipc_gate gate;
    size_t attempt;
    uint64_t id;
    struct buffer reply;
    struct buffer problem; /* why it failed, with the remedy */
};

void session_start(struct session *session, const struct process *process, enum ipc_gate gate);
/* Reads whatever has arrived. */
void session_advance(struct session *session, const struct process *process);
/* Asks an open session to end; session_advance sees it through. */
void session_stop(struct session *session, const struct process *process);
void session_free(struct session *session);

/* What an error of diagnostics_socket_locate means, with the remedy. */
const char *session_socket_problem(int error);

/* Whether session->stream is open. */
static inline bool session_is_live(const struct session *session)
{
    return session->state >= SESSION_ASKED && session->state <= SESSION_STOPPING;
}
