#include "formats/diagnostics/ipc.h"

#include "base/cursor.h"

static const char magic[] = "DOTNET_IPC_V1";

enum {
    HEADER_SIZE = 20,
    SET_EVENTPIPE = 0x02,
    SET_REPLY = 0xff,
    COMMAND_STOP = 0x01,
    REPLY_OK = 0x00,
    REPLY_ERROR = 0xff,
    BUFFER_MEGABYTES = 1, /* nobody reads the events, so dropping them is free */
    FORMAT_NETTRACE = 1,
    LEVEL_ERROR = 2,
    LEVEL_INFORMATIONAL = 4,
    LEVEL_VERBOSE = 5,
};

/*
 * `ids` are the events that the runtime asks about before it calls a writer; a filter passes no
 * other. At each collection the GC asks about GCStart (1) and GCJoin (203), and sets its own level
 * to informational or verbose by the answers.
 */
static const struct {
    uint64_t keywords;
    uint32_t level, ids[2];
} gates[] = {
    [IPC_GATE_GC] = {0x1, LEVEL_INFORMATIONAL, {1, 203}},
    [IPC_GATE_ALLOCATION_TICKS] = {0x1, LEVEL_VERBOSE, {1, 203}},
    [IPC_GATE_ALLOCATION_SAMPLES] = {0x80000000000, LEVEL_INFORMATIONAL, {1, 203}},
    [IPC_GATE_EXCEPTIONS] = {0x8000, LEVEL_ERROR, {80, 1}},
    [IPC_GATE_CONTENTION] = {0x4000, LEVEL_INFORMATIONAL, {81, 91}},
};

static void add_message(struct buffer *out, int command, const struct buffer *payload)
{
    buffer_add(out, SPAN_OF(magic));
    buffer_add_uint(out, HEADER_SIZE + payload->size, 2);
    buffer_add_byte(out, SET_EVENTPIPE);
    buffer_add_byte(out, command);
    buffer_add_uint(out, 0, 2);
    buffer_add(out, buffer_span(payload));
    out->failed |= payload->failed;
}

static void add_string(struct buffer *out, const char *ascii)
{
    size_t units = strlen(ascii) + 1;
    buffer_add_uint(out, units, 4);
    for (size_t i = 0; i < units; i++)
        buffer_add_uint(out, (uint8_t)ascii[i], 2);
}

static void add_filter(struct buffer *out, enum ipc_gate gate)
{
    buffer_add_byte(out, true);
    buffer_add_uint(out, COUNT_OF(gates[gate].ids), 4);
    buffer_add(out, SPAN_OF(gates[gate].ids));
}

void ipc_add_collect(struct buffer *out, enum ipc_collect command, enum ipc_gate gate)
{
    SCOPED_BUFFER(payload);
    bool filtered = command == IPC_COLLECT_FILTERED;
    if (filtered)
        buffer_add_uint(&payload, 0, 4); /* a streaming session */
    buffer_add_uint(&payload, BUFFER_MEGABYTES, 4);
    buffer_add_uint(&payload, FORMAT_NETTRACE, 4);
    buffer_add_uint(&payload, 0, filtered ? 8 : 1); /* no rundown */
    if (command != IPC_COLLECT_PLAIN)
        buffer_add_byte(&payload, false); /* no stacks */
    buffer_add_uint(&payload, 1, 4);      /* one provider */
    buffer_add_uint(&payload, gates[gate].keywords, 8);
    buffer_add_uint(&payload, gates[gate].level, 4);
    add_string(&payload, "Microsoft-Windows-DotNETRuntime");
    buffer_add_uint(&payload, 0, 4); /* no arguments */
    if (filtered)
        add_filter(&payload, gate);
    add_message(out, command, &payload);
}

void ipc_add_stop(struct buffer *out, uint64_t session)
{
    SCOPED_BUFFER(payload);
    buffer_add_uint(&payload, session, 8);
    add_message(out, COMMAND_STOP, &payload);
}

enum ipc_reply ipc_read_reply(struct span bytes, uint64_t *value)
{
    struct cursor cursor = cursor_over(bytes);
    struct span start = cursor_take(&cursor, sizeof(magic));
    uint16_t size = cursor_u16(&cursor);
    uint8_t set = cursor_u8(&cursor), id = cursor_u8(&cursor);
    cursor_skip(&cursor, 2);
    if (cursor.failed)
        return IPC_INCOMPLETE;
    size_t value_size = id == REPLY_OK ? 8 : 4;
    if (!span_equals(start, SPAN_OF(magic)) || set != SET_REPLY ||
        (id != REPLY_OK && id != REPLY_ERROR) || size < HEADER_SIZE + value_size)
        return IPC_MALFORMED;
    *value = cursor_uint(&cursor, value_size);
    if (cursor.failed)
        return IPC_INCOMPLETE;
    return id == REPLY_OK ? IPC_ACCEPTED : IPC_REFUSED;
}
