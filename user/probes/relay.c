#include "probes/relay.h"

#include "base/clock.h"
#include "system/channel.h"
#include "system/file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    KILL_AFTER = 2,  /* seconds without a turn */
    HEARTBEAT = 250, /* milliseconds */
    MAX_COMMAND_SIZE = 256,
    MAX_ANSWER_SIZE = 64,
    READ_SIZE = 64 * 1024,
    REQUEST_FD = 0,
};

/* It comes with a channel and the socket's file. */
struct request {
    int pid;
    uint32_t size;
    char command[MAX_COMMAND_SIZE];
};

/* A packet on a channel. */
struct report {
    int result; /* for relay_receive to return */
    uint32_t size;
    char bytes[MAX_ANSWER_SIZE];
};

struct connection {
    int channel, stream;
    size_t passed_on;
};

/* By whether the socket is on a remote file system: connecting to one of those can hang. */
static struct relay {
    int pid, requests;
} relays[2] = {{0, -1}, {0, -1}};

static void report(int channel, int result, struct span bytes)
{
    struct report packet = {.result = result, .size = (uint32_t)bytes.size};
    memcpy(packet.bytes, bytes.data, bytes.size);
    send(channel, &packet, sizeof(packet), MSG_NOSIGNAL);
}

/* The connection, or a negative errno. */
static int send_command(int socket_file, const struct request *request)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof(address.sun_path), "%s", fd_path(socket_file).text);
    struct ucred peer = {0};
    socklen_t size = sizeof(peer);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), error = EPERM;
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0 ||
        (peer.pid == request->pid && send(fd, request->command, request->size, MSG_NOSIGNAL) < 0))
        error = errno;
    else if (peer.pid == request->pid)
        return fd;
    close_fd(&fd);
    return -error;
}

static bool watch(int set, int fd, struct connection *connection)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = connection};
    return epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void disconnect(int set, struct connection *connection)
{
    /* Closing would not take it out of the set while dotprof still has its copy. */
    epoll_ctl(set, EPOLL_CTL_DEL, connection->channel, NULL);
    close_fd(&connection->stream);
    close_fd(&connection->channel);
    free(connection);
}

/* Takes over the channel. Returns whether there is a connection more. */
static bool connect_channel(int set, int channel, int socket_file, const struct request *request)
{
    struct connection *connection = malloc(sizeof(*connection));
    if (!connection) {
        close(channel);
        return false;
    }
    *connection = (struct connection){channel, send_command(socket_file, request), 0};
    if (connection->stream < 0)
        report(channel, connection->stream, span_from(""));
    else if (watch(set, channel, connection) && watch(set, connection->stream, connection))
        return true; // NOLINT(clang-analyzer-unix.Malloc): the set has it
    disconnect(set, connection);
    return false;
}

/* Returns whether there is a connection more. Exits once dotprof has gone. */
static bool take_request(int set)
{
    struct request request;
    struct packet packet = {.head = &request, .head_size = sizeof(request)};
    if (channel_receive(REQUEST_FD, &packet) == -EPIPE)
        _exit(EXIT_SUCCESS);
    SCOPED_FD socket_file = packet.fds[1];
    if (socket_file >= 0)
        return connect_channel(set, packet.fds[0], socket_file, &request);
    close_fd(&packet.fds[0]);
    return false;
}

/* Returns whether the connection goes on. */
static bool drain(struct connection *connection, bool was_held)
{
    static char bytes[READ_SIZE];
    if (recv(connection->channel, bytes, 1, 0) >= 0 || errno != EAGAIN)
        return false;
    ssize_t size = recv(connection->stream, bytes, sizeof(bytes), 0);
    if (size < 0 && errno == EAGAIN)
        return true;
    if (size <= 0) {
        report(connection->channel, was_held ? RELAY_LOST : RELAY_CLOSED, span_from(""));
        return false;
    }
    struct span news =
        span_head((struct span){bytes, (size_t)size}, MAX_ANSWER_SIZE - connection->passed_on);
    connection->passed_on += news.size;
    if (news.size)
        report(connection->channel, RELAY_ANSWER, news);
    return true;
}

/* It takes no signal, not even Ctrl-Z: sessions are still being ended after Ctrl-C. */
static bool set_up_child(int channel)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_NAME, "dotprof-relay");
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    return dup2(channel, REQUEST_FD) == REQUEST_FD &&
           syscall(SYS_close_range, REQUEST_FD + 1, ~0U, 0) == 0;
}

/* SIGKILL also ends a process that is stopped, or frozen by cgroup v2. 0 seconds is never. */
static void set_fuse(timer_t fuse, int seconds)
{
    timer_settime(fuse, 0, &(struct itimerspec){.it_value.tv_sec = seconds}, NULL);
}

static _Noreturn void run_child(int channel)
{
    timer_t fuse;
    struct sigevent death = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    int set = set_up_child(channel) ? epoll_create1(0) : -1;
    if (set < 0 || timer_create(CLOCK_MONOTONIC, &death, &fuse) != 0 ||
        !watch(set, REQUEST_FD, NULL))
        _exit(EXIT_FAILURE);
    int64_t last_turn = 0, held_until = 0;
    for (size_t count = 0;;) {
        struct epoll_event event;
        if (!count)
            set_fuse(fuse, 0);
        /* One at a time: handling an event may free the connection of the next. */
        bool is_ready = epoll_wait(set, &event, 1, count ? HEARTBEAT : -1) == 1;
        set_fuse(fuse, KILL_AFTER);
        /* A runtime that has closed its end may have given up on a write; see send_timeout.h. */
        int64_t now = clock_now();
        held_until = count && now - last_turn > SECOND ? now : held_until;
        last_turn = now;
        if (is_ready && !event.data.ptr) {
            count += take_request(set);
        } else if (is_ready && !drain(event.data.ptr, now - held_until < SECOND)) {
            disconnect(set, event.data.ptr);
            count--;
        }
    }
}

/* The other relay ends by itself too, but may hang. */
static void end_at_exit(void)
{
    if (relays[false].requests < 0)
        return;
    close_fd(&relays[false].requests);
    waitpid(relays[false].pid, NULL, WUNTRACED);
}

/* 0, or a negative errno. */
static int start_child(struct relay *relay)
{
    int ends[2];
    if (relay->requests >= 0)
        return 0;
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    int pid = fork(), error = pid < 0 ? -errno : 0;
    if (pid == 0)
        run_child(ends[1]);
    close(ends[1]);
    if (error)
        close(ends[0]);
    else
        *relay = (struct relay){pid, ends[0]};
    return error;
}

void relay_prepare(void)
{
    atexit(end_at_exit);
    start_child(&relays[false]);
}

bool relay_has_pid(int pid)
{
    return pid && (pid == relays[false].pid || pid == relays[true].pid);
}

/* 0, or a negative errno. */
static int send_request(struct relay *relay, const struct packet *packet)
{
    int error = start_child(relay);
    error = error ? error : channel_send(relay->requests, packet, MSG_DONTWAIT);
    if (error != -EPIPE && error != -ECONNRESET)
        return error;
    close_fd(&relay->requests); /* it has died, and the next request starts another */
    waitpid(relay->pid, NULL, 0);
    return -EAGAIN;
}

int relay_send(const struct located_file *socket, int pid, struct span command)
{
    struct request request = {.pid = pid, .size = (uint32_t)command.size};
    int ends[2];
    if (command.size > sizeof(request.command))
        return -EMSGSIZE;
    memcpy(request.command, command.data, command.size);
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return -errno;
    int error = send_request(
        &relays[socket->is_remote],
        &(struct packet){&request, NULL, sizeof(request), 0, 2, {ends[1], socket->fd}});
    close(ends[1]);
    if (error)
        close(ends[0]);
    return error ? error : ends[0];
}

int relay_receive(int channel, struct buffer *answer)
{
    struct report packet;
    ssize_t size = recv(channel, &packet, sizeof(packet), 0);
    if (size != sizeof(packet))
        return size < 0 && errno == EAGAIN ? RELAY_WAITING : RELAY_LOST;
    buffer_add(answer, span_head(SPAN_OF(packet.bytes), packet.size));
    return packet.result;
}
