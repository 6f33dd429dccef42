/* Answers HTTP requests. Most wait for a slice of the capture to end, so that the answer is up to
 * date. */
#pragma once

#include "serve/history.h"
#include "serve/http_server.h"
#include "serve/query.h"

enum {
    MAX_CLIENTS = 1024,
};

struct waiter {
    struct evhttp_request *request;
    struct query query;
    int64_t due;   /* it waits for the first slice that ends at or after this time */
    int64_t since; /* the end of the slice that started its seconds; or 0 */
};

/* What the routes need of the service. */
struct routes_owner {
    const struct history *history;
    void (*write_metrics)(void *context, struct buffer *out);
    void (*reschedule)(void *context); /* routes_due has changed */
    void *context;
};

struct routes {
    struct routes_owner owner;
    struct http_server server;
    struct profile types; /* has the capture's sample types, and no samples */
    VECTOR(struct waiter) waiters;
    struct client {
        uint64_t key;
        int64_t served_until;
    } clients[MAX_CLIENTS];
    bool has_forgotten_client;
    int64_t previous_end;
    bool is_closing;
};

bool routes_open(struct routes *routes, struct routes_owner owner,
                 const struct listen_options *options, struct event_base *events);
/* Takes a zeroed one. */
void routes_close(struct routes *routes);
/* After each slice has gone into the history. The last one answers every request. */
void routes_advance(struct routes *routes, const struct profile *slice, bool is_last);
/* When a slice has to end; or INT64_MAX. */
int64_t routes_due(const struct routes *routes);
/* The time after which the history is needed; or INT64_MAX. */
int64_t routes_needed_since(const struct routes *routes);
