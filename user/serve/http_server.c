#include "serve/http_server.h"

#include "base/cursor.h"
#include "serve/secret.h"
#include "system/file.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>

enum {
    IDLE_SECONDS = 60,
    MAX_HEADERS_SIZE = 32 << 10,
    BACKLOG = 1024,
};

bool socket_address_read(const char *text, union socket_address *address)
{
    struct span whole = span_from(text);
    size_t colon = span_find_last(whole, ':');
    struct span host = span_head(whole, colon < whole.size ? colon : 0);
    struct cursor digits = cursor_at(whole, colon < whole.size ? colon + 1 : 0);
    uint64_t port = cursor_decimal(&digits);
    if (digits.failed || cursor_left(&digits) || port > UINT16_MAX || host.size > INET6_ADDRSTRLEN)
        return false;
    if (!host.size || span_equals_in_any_case(host, span_from("localhost")))
        host = span_from("127.0.0.1");
    /* One IPv6 socket takes both kinds, but a kernel can be without IPv6. */
    if (span_is(host, "*")) {
        SCOPED_FD probe = socket(AF_INET6, SOCK_STREAM | SOCK_CLOEXEC, 0);
        host = span_from(probe >= 0 ? "[::]" : "0.0.0.0");
    }
    bool is_v6 = span_starts_with(host, "[") && span_ends_with(host, "]");
    char number[INET6_ADDRSTRLEN + 1];
    snprintf(number, sizeof(number), "%.*s",
             SPAN_ARGS(is_v6 ? span_slice(host, 1, host.size - 2) : host));
    *address = (union socket_address){
        .v6 = {.sin6_family = is_v6 ? AF_INET6 : AF_INET, .sin6_port = htons((uint16_t)port)}};
    return is_v6 ? inet_pton(AF_INET6, number, &address->v6.sin6_addr) == 1
                 : inet_pton(AF_INET, number, &address->v4.sin_addr) == 1;
}

static void add_address(struct buffer *out, const union socket_address *address)
{
    char number[INET6_ADDRSTRLEN];
    if (address->any.sa_family == AF_INET6)
        buffer_printf(out, "[%s]",
                      inet_ntop(AF_INET6, &address->v6.sin6_addr, number, sizeof(number)));
    else
        buffer_add_text(out, inet_ntop(AF_INET, &address->v4.sin_addr, number, sizeof(number)));
    buffer_printf(out, ":%u", ntohs(address->v4.sin_port));
}

static bool is_loopback(const union socket_address *address)
{
    return address->any.sa_family == AF_INET6
               ? IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr)
               : ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Sets the port that was chosen. A descriptor, or a negative errno. */
static int listen_at(union socket_address *address)
{
    socklen_t size = sizeof(*address);
    int fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (address->any.sa_family == AF_INET6) /* whatever net.ipv6.bindv6only says */
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){false}, sizeof(int));
    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int)) == 0 &&
        bind(fd, &address->any, size) == 0 && listen(fd, BACKLOG) == 0 &&
        getsockname(fd, &address->any, &size) == 0)
        return fd;
    int error = -errno;
    close_fd(&fd);
    return error;
}

bool http_server_open(struct http_server *server, const struct listen_options *options,
                      struct event_base *events,
                      void (*handle)(struct evhttp_request *request, void *context), void *context)
{
    *server = (struct http_server){.options = options};
    if (!secret_check("token-file", options->token_file))
        return false;
    SCOPED_BUFFER(name);
    union socket_address address = options->address;
    int fd = listen_at(&address);
    add_address(&name, &address);
    if (fd < 0)
        return fail("cannot listen on %s: %s; choose another address with --listen",
                    buffer_text(&name), strerror(-fd));
    server->http = evhttp_new(events);
    struct evhttp_bound_socket *bound =
        server->http ? evhttp_accept_socket_with_handle(server->http, fd) : NULL;
    if (!bound)
        close_fd(&fd);
    if (!bound || !connections_open(&server->connections, events, server->http, bound))
        return fail("out of memory");
    evhttp_set_allowed_methods(server->http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(server->http, MAX_HEADERS_SIZE);
    evhttp_set_max_body_size(server->http, 0);
    evhttp_set_timeout(server->http, IDLE_SECONDS);
    evhttp_set_gencb(server->http, handle, context);
    say("listening on http://%s/", buffer_text(&name));
    if (!is_loopback(&address) && !options->token_file)
        say("anyone who can reach that address can read the profiles; use --token-file to require "
            "a token");
    return true;
}

void http_server_close(struct http_server *server)
{
    if (server->http)
        evhttp_free(server->http);
    server->http = NULL;
    connections_close(&server->connections);
}

bool http_server_admits(struct http_server *server, struct evhttp_request *request)
{
    SCOPED_BUFFER(token);
    if (!server->options->token_file)
        return true;
    const char *problem = secret_read(server->options->token_file, &token);
    const char *header =
        evhttp_find_header(evhttp_request_get_input_headers(request), "Authorization");
    if (problem) {
        http_server_reply_text(server, request, HTTP_SERVUNAVAIL, "cannot use --token-file: %s",
                               problem);
        return false;
    }
    if (header && secret_authorizes(buffer_span(&token), header))
        return true;
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "WWW-Authenticate", "Bearer realm=\"dotprof\"");
    evhttp_add_header(headers, "WWW-Authenticate", "Basic realm=\"dotprof\"");
    http_server_reply_text(server, request, HTTP_UNAUTHORIZED,
                           "send the token as a bearer token, or as any user's password");
    return false;
}

static void count_as_sent(struct evhttp_request *request, void *server)
{
    (void)request;
    ((struct http_server *)server)->unsent--;
}

void http_server_reply(struct http_server *server, struct evhttp_request *request, int status,
                       const char *content_type, const struct buffer *body)
{
    connections_note_use(&server->connections, request, false);
    if (body->failed ||
        (evhttp_request_get_command(request) != EVHTTP_REQ_HEAD &&
         evbuffer_add(evhttp_request_get_output_buffer(request), buffer_text(body), body->size))) {
        evhttp_send_error(request, HTTP_INTERNAL, "Out of memory");
        return;
    }
    struct evkeyvalq *headers = evhttp_request_get_output_headers(request);
    evhttp_add_header(headers, "Content-Type", content_type);
    evhttp_add_header(headers, "Cache-Control", "no-store");
    evhttp_add_header(headers, "X-Content-Type-Options", "nosniff");
    if (status != HTTP_OK) /* go tool pprof then shows the text */
        evhttp_add_header(headers, "X-Go-Pprof", "1");
    if (!http_request_is_abandoned(request)) {
        server->unsent++;
        evhttp_request_set_on_complete_cb(request, count_as_sent, server);
    }
    evhttp_send_reply(request, status, NULL, NULL);
}

void http_server_reply_text(struct http_server *server, struct evhttp_request *request, int status,
                            const char *format, ...)
{
    SCOPED_BUFFER(line);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    buffer_add_byte(&line, '\n');
    http_server_reply(server, request, status, PLAIN_TEXT, &line);
}

/* libevent does not read from a connection whose request waits, and so misses its end. */
bool http_request_is_abandoned(struct evhttp_request *request)
{
    struct evhttp_connection *connection = evhttp_request_get_connection(request);
    if (!connection)
        return true;
    struct pollfd socket = {.fd = bufferevent_getfd(evhttp_connection_get_bufferevent(connection)),
                            .events = POLLRDHUP};
    return poll(&socket, 1, 0) > 0;
}
