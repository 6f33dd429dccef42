/* HTTP and HTTPS requests, by libcurl. */
#pragma once

#include "base/buffer.h"

#include <stdatomic.h>

/* Times are in nanoseconds. A NULL text is left out. */
struct http_request {
    const char *url;
    const char *const *headers; /* up to a NULL */
    struct span body;           /* makes it a POST, which follows no redirect */
    const char *credentials;    /* USER:PASSWORD */
    const char *ca_file;        /* in place of $CURL_CA_BUNDLE, or of the system's */
    int64_t timeout;            /* with a server that does not connect, or goes silent */
    int64_t time_limit;
    size_t size_limit;                  /* of the answer */
    const _Atomic int64_t *given_up_at; /* by clock_now; another thread may bring it forward */
};

struct http_answer {
    long status;
    int64_t retry_after; /* or 0 */
    char problem[256];   /* why there is no answer */
};

/* Keeps a connection open between requests. A zeroed one is ready. */
struct http_client {
    void *handle;
};

/* It must come first, and before any thread starts. On failure, says what the option needs. */
bool http_client_prepare(const char *option);
bool http_client_send(struct http_client *client, const struct http_request *request,
                      struct http_answer *answer, struct buffer *body);
void http_client_close(struct http_client *client);

bool url_is_http(const char *url);
/* With the port, and without a user and password. */
struct span url_host(const char *url);
