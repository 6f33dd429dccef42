#include "serve/connections.h"

#include "base/clock.h"
#include "base/message.h"
#include "system/file.h"
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/listener.h>

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#define LOG_INTERVAL (60 * SECOND)

enum {
    MAX_CONNECTIONS = 512,
    MIN_CONNECTIONS = 8,
    DESCRIPTORS_FOR_EACH = 4, /* the others are the capture's */
    RETRY_MICROSECONDS = 100 * 1000,
};

/* libevent passes the listener's error callback nothing of ours. */
static struct connections *the_connections;

static bool is_time_to_tell(int64_t *told_at)
{
    bool is_time = !*told_at || clock_now() - *told_at > LOG_INTERVAL;
    *told_at = is_time ? clock_now() : *told_at;
    return is_time;
}

static struct connection *find(struct connections *connections,
                               const struct evhttp_connection *http)
{
    VECTOR_FOR_EACH (connection, &connections->open)
        if (connection->http == http)
            return connection;
    return NULL;
}

static void on_close(struct evhttp_connection *http, void *context)
{
    struct connections *connections = context;
    struct connection *connection = find(connections, http);
    if (connection)
        *connection = connections->open.items[--connections->open.count];
    event_add(connections->refill, &(struct timeval){0}); /* once its descriptor is free */
}

static bool is_sending(const struct connection *connection)
{
    return evbuffer_get_length(
        bufferevent_get_output(evhttp_connection_get_bufferevent(connection->http)));
}

/* An answer that is on its way is spared, unless clients that read none take too many places. */
static void evict(struct connections *connections)
{
    struct connection *oldest[2] = {0}; /* by whether it is sending */
    size_t sending_count = 0;
    VECTOR_FOR_EACH (connection, &connections->open) {
        bool sends = is_sending(connection);
        sending_count += sends;
        if (!connection->is_waiting &&
            (!oldest[sends] || connection->used_at < oldest[sends]->used_at))
            oldest[sends] = connection;
    }
    struct connection *victim = oldest[oldest[true] && sending_count > connections->limit / 4];
    if (!victim)
        return;
    connections->evictions++;
    evhttp_connection_free(victim->http);
}

/* The connection does not exist yet. No other is accepted until it has been counted. */
static struct bufferevent *on_accept(struct event_base *events, void *context)
{
    struct connections *connections = context;
    struct bufferevent *newcomer = bufferevent_socket_new(events, -1, BEV_OPT_CLOSE_ON_FREE);
    if (!newcomer) /* libevent makes its own, or drops the connection */
        return NULL;
    bufferevent_incref(newcomer);
    connections->newcomer = newcomer;
    evconnlistener_disable(connections->listener);
    event_active(connections->adoption, EV_TIMEOUT, 0);
    return newcomer;
}

static void adopt(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct connections *connections = context;
    void *http = NULL; /* the argument of its callbacks, unless libevent has dropped it */
    bufferevent_getcb(connections->newcomer, NULL, NULL, NULL, &http);
    bufferevent_decref(connections->newcomer);
    connections->newcomer = NULL;
    if (http && connections->open.count >= connections->limit) {
        evict(connections);
        if (is_time_to_tell(&connections->told_of_eviction_at))
            say("closing the idlest HTTP connections: at most %zu may be open%s",
                connections->limit,
                connections->limit < MAX_CONNECTIONS ? "; raise ulimit -n for more" : "");
    }
    if (http && VECTOR_PUSH(&connections->open, (struct connection){http, clock_now(), false}))
        evhttp_connection_set_closecb(http, on_close, connections);
    else if (http)
        evhttp_connection_free(http);
    evconnlistener_enable(connections->listener);
}

static void refill(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct connections *connections = context;
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        if (connections->spares[i] < 0 && !evtimer_pending(connections->retry, NULL))
            connections->spares[i] = open("/", O_PATH | O_CLOEXEC);
}

/* Returns whether it had any. */
static bool release_spares(struct connections *connections)
{
    bool had_any = false;
    for (int i = 0; i < SPARE_DESCRIPTORS; i++) {
        had_any |= connections->spares[i] >= 0;
        close_fd(&connections->spares[i]);
    }
    return had_any;
}

/* The client stays in the backlog, so trying again at once would spin. */
static void on_accept_error(struct evconnlistener *listener, void *http)
{
    (void)http;
    struct connections *connections = the_connections;
    int error = errno;
    if (error == EMFILE && release_spares(connections))
        return;
    if (is_time_to_tell(&connections->told_of_failure_at))
        say("cannot accept an HTTP connection: %s; %s", strerror(error),
            error == EMFILE ? "raise ulimit -n, or narrow the scope" : "dotprof keeps trying");
    if (event_add(connections->retry, &(struct timeval){.tv_usec = RETRY_MICROSECONDS}) == 0)
        evconnlistener_disable(listener);
    if (error == EMFILE || error == ENFILE)
        evict(connections);
}

static void retry(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    evconnlistener_enable(((struct connections *)context)->listener);
}

/* By the hard limit, to which the capture raises the soft one. */
static size_t choose_limit(void)
{
    struct rlimit descriptors = {0};
    getrlimit(RLIMIT_NOFILE, &descriptors);
    rlim_t share = descriptors.rlim_max / DESCRIPTORS_FOR_EACH;
    return share > MAX_CONNECTIONS   ? MAX_CONNECTIONS
           : share < MIN_CONNECTIONS ? MIN_CONNECTIONS
                                     : share;
}

bool connections_open(struct connections *connections, struct event_base *events,
                      struct evhttp *http, struct evhttp_bound_socket *socket)
{
    *connections = (struct connections){.limit = choose_limit(),
                                        .listener = evhttp_bound_socket_get_listener(socket),
                                        .adoption = evtimer_new(events, adopt, connections),
                                        .retry = evtimer_new(events, retry, connections),
                                        .refill = evtimer_new(events, refill, connections)};
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        connections->spares[i] = open("/", O_PATH | O_CLOEXEC);
    the_connections = connections;
    evconnlistener_set_error_cb(connections->listener, on_accept_error);
    evhttp_set_bevcb(http, on_accept, connections);
    return connections->adoption && connections->retry && connections->refill;
}

void connections_close(struct connections *connections)
{
    if (!connections->limit)
        return;
    struct event *events[] = {connections->adoption, connections->retry, connections->refill};
    for (size_t i = 0; i < COUNT_OF(events); i++)
        if (events[i])
            event_free(events[i]);
    if (connections->newcomer)
        bufferevent_decref(connections->newcomer);
    release_spares(connections);
    VECTOR_FREE(&connections->open);
    *connections = (struct connections){0};
    the_connections = NULL;
}

void connections_note_use(struct connections *connections, struct evhttp_request *request,
                          bool is_waiting)
{
    struct connection *connection = find(connections, evhttp_request_get_connection(request));
    if (connection)
        *connection = (struct connection){connection->http, clock_now(), is_waiting};
}

size_t connections_max_waiting(const struct connections *connections)
{
    return connections->limit / 2;
}
