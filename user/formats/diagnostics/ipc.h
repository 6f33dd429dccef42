/* The messages of the runtime's diagnostics socket. One connection carries one command. */
#pragma once

#include "base/buffer.h"

/* CollectTracing's versions, cheapest for the process first. */
enum ipc_collect {
    IPC_COLLECT_FILTERED = 0x06,  /* .NET 10: records almost no event */
    IPC_COLLECT_STACKLESS = 0x04, /* .NET 9: records events without walking the stack */
    IPC_COLLECT_PLAIN = 0x03,
};

/* What a session turns on in the provider Microsoft-Windows-DotNETRuntime. */
enum ipc_gate {
    IPC_GATE_NONE,
    IPC_GATE_GC,
    IPC_GATE_ALLOCATION_TICKS,
    IPC_GATE_ALLOCATION_SAMPLES,
    IPC_GATE_EXCEPTIONS,
    IPC_GATE_CONTENTION,
};

enum ipc_reply {
    IPC_INCOMPLETE,
    IPC_ACCEPTED, /* the value is the session's id */
    IPC_REFUSED,  /* the value is an HRESULT */
    IPC_MALFORMED,
};

void ipc_add_collect(struct buffer *out, enum ipc_collect command, enum ipc_gate gate);
void ipc_add_stop(struct buffer *out, uint64_t session);
enum ipc_reply ipc_read_reply(struct span bytes, uint64_t *value);
