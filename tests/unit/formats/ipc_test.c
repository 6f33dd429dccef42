#include "formats/diagnostics/ipc.h"
#include "tests/unit/unit.h"

TEST(stop_command_has_the_protocols_layout)
{
    SCOPED_BUFFER(command);
    ipc_add_stop(&command, 0x0102);
    assert_true(span_equals(buffer_span(&command),
                            BYTES("DOTNET_IPC_V1\0\x1c\0\x02\x01\0\0\x02\x01\0\0\0\0\0\0")));
}

TEST(replies_may_come_in_pieces)
{
    struct span accepted = BYTES("DOTNET_IPC_V1\0\x1c\0\xff\0\0\0\x07\0\0\0\0\0\0\0");
    uint64_t value;
    for (size_t size = 0; size < accepted.size; size++)
        assert_int_equal(ipc_read_reply(span_head(accepted, size), &value), IPC_INCOMPLETE);
    assert_int_equal(ipc_read_reply(accepted, &value), IPC_ACCEPTED);
    assert_int_equal(value, 7);
    assert_int_equal(
        ipc_read_reply(BYTES("DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x85\x13\x13\x80"), &value),
        IPC_REFUSED);
    assert_int_equal(value, 0x80131385);
    assert_int_equal(ipc_read_reply(BYTES("HTTP/1.1 400 Bad Request\r\n"), &value), IPC_MALFORMED);
}
