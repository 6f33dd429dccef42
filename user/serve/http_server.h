/* The listening socket, its token, and replies, over libevent. */
#pragma once

#include "base/buffer.h"
#include "serve/connections.h"
#include "serve/options.h"
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

enum {
    HTTP_UNAUTHORIZED = 401,
};

struct http_server {
    const struct listen_options *options;
    struct evhttp *http;
    struct connections connections;
    size_t unsent; /* replies; some may be to clients that have gone */
};

/* "7117", ":7117" and "localhost:7117" are on loopback; else "ADDRESS:PORT" or "[ADDRESS]:PORT". */
bool socket_address_read(const char *text, union socket_address *address);

/* Says where it listens, or why it cannot. */
bool http_server_open(struct http_server *server, const struct listen_options *options,
                      struct event_base *events,
                      void (*handle)(struct evhttp_request *request, void *context), void *context);
/* Takes a zeroed one. */
void http_server_close(struct http_server *server);

/* Replies itself if the request lacks the token. */
bool http_server_admits(struct http_server *server, struct evhttp_request *request);
/* A failed body becomes an error. */
void http_server_reply(struct http_server *server, struct evhttp_request *request, int status,
                       const char *content_type, const struct buffer *body);
__attribute__((format(printf, 4, 5))) void http_server_reply_text(struct http_server *server,
                                                                  struct evhttp_request *request,
                                                                  int status, const char *format,
                                                                  ...);
bool http_request_is_abandoned(struct evhttp_request *request);
