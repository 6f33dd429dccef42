/*
 * Keeps the HTTP server's connections to a share of the descriptors, and always has room for one
 * more: it closes the one that has been idle the longest.
 */
#pragma once

#include "base/vector.h"
#include <event2/event.h>
#include <event2/http.h>

enum {
    SPARE_DESCRIPTORS = 2, /* for a connection, and a file that its answer needs */
};

struct connection {
    struct evhttp_connection *http;
    int64_t used_at;
    bool is_waiting; /* for its answer; it is then never closed */
};

struct connections {
    size_t limit;
    VECTOR(struct connection) open;
    struct evconnlistener *listener;
    struct bufferevent *newcomer;
    struct event *adoption, *retry, *refill;
    int spares[SPARE_DESCRIPTORS];
    uint64_t evictions;
    int64_t told_of_eviction_at, told_of_failure_at;
};

/* A process can have only one. False when out of memory. The caller closes it either way. */
bool connections_open(struct connections *connections, struct event_base *events,
                      struct evhttp *http, struct evhttp_bound_socket *socket);
/* After evhttp_free. Takes a zeroed one. */
void connections_close(struct connections *connections);

/* When a request has come, and again when it is answered. */
void connections_note_use(struct connections *connections, struct evhttp_request *request,
                          bool is_waiting);
/* How many requests may wait at once. The other connections can be closed to make room. */
size_t connections_max_waiting(const struct connections *connections);
