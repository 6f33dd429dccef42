/*
 * A runtime waits without limit for whoever has connected to its diagnostics socket: for the
 * command, and then for each write of a session's stream to be read. It cannot even exit meanwhile.
 * So dotprof holds no such connection. A child, the relay, makes each one, passes back the first
 * bytes of the answer, and discards the rest. It goes on when dotprof is stopped or stuck. If it
 * gets no turn itself, the kernel kills it, which closes every connection.
 */
#pragma once

#include "system/guarded_file.h"

/* Starts the relay early, while there is little memory to share with it. */
void relay_prepare(void);
/* Whether a runtime would see this pid as its peer. */
bool relay_has_pid(int pid);

/*
 * Has a command sent to a socket, if `pid` listens there.
 * Returns a non-blocking channel, or a negative errno. Closing the channel ends the connection.
 */
int relay_send(const struct located_file *socket, int pid, struct span command);

enum {
    RELAY_WAITING = 0,
    RELAY_ANSWER = 1, /* it has added bytes to the answer */
    RELAY_CLOSED = 2, /* by the process */
    RELAY_LOST = 3,   /* the relay was killed or held, or had no descriptor for the connection */
};

/* One of those, or the negative errno of connecting: -EPERM if another process listens. */
int relay_receive(int channel, struct buffer *answer);
