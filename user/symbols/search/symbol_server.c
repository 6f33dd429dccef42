#include "symbols/search/symbol_server.h"

#include "base/clock.h"
#include "system/file.h"
#include "system/http_client.h"

#include <ctype.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#define FIRST_REST (2 * SECOND)
#define LONGEST_REST (120 * SECOND)

enum {
    MAX_DOWNLOAD_SIZE = 1 << 30,
    TIMEOUT_SECONDS = 5,
    MAX_DOWNLOAD_SECONDS = 120,
    HTTP_OK = 200,
    HTTP_NOT_FOUND = 404,
    HTTP_FORBIDDEN = 403, /* what object stores say of a missing key */
};

bool symbol_path_is_url(const char *path)
{
    return url_is_http(path);
}

/* Those of every path component before the last slash. */
static int make_directories(const char *path)
{
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        SCOPED_BUFFER(directory);
        buffer_add(&directory, (struct span){path, (size_t)(slash - path)});
        if (mkdir(buffer_text(&directory), 0700) != 0 && errno != EEXIST)
            return -errno;
    }
    return 0;
}

bool symbol_servers_check(const char *cache)
{
    SCOPED_BUFFER(inside);
    buffer_printf(&inside, "%s/", cache);
    if (!http_client_prepare("a URL on --symbol-path"))
        return false;
    int error = make_directories(buffer_text(&inside));
    if (!error && access(buffer_text(&inside), W_OK) != 0)
        error = -errno;
    return !error ||
           fail("cannot write the symbol cache '%s': %s; choose another with --symbol-cache", cache,
                strerror(-error));
}

static bool download(const char *url, const char *header, struct http_answer *answer,
                     struct buffer *body)
{
    struct http_client client = {0};
    struct http_request request = {.url = url,
                                   .headers = (const char *[]){header[0] ? header : NULL, NULL},
                                   .timeout = TIMEOUT_SECONDS * SECOND,
                                   .time_limit = MAX_DOWNLOAD_SECONDS * SECOND,
                                   .size_limit = MAX_DOWNLOAD_SIZE};
    bool is_answered = http_client_send(&client, &request, answer, body);
    http_client_close(&client);
    return is_answered;
}

static enum download_result fetch(struct symbol_server *server, struct download wanted,
                                  struct buffer *body, struct notes *notes)
{
    SCOPED_BUFFER(address);
    SCOPED_BUFFER(header);
    buffer_printf(&address, "%.*s/", SPAN_ARGS(span_without_suffix(span_from(wanted.url), "/")));
    for (const unsigned char *byte = (const unsigned char *)wanted.key; *byte; byte++)
        buffer_printf(&address, isalnum(*byte) || strchr("/._-", *byte) ? "%c" : "%%%02X", *byte);
    if (wanted.checksum)
        buffer_printf(&header, "SymbolChecksum: %s", wanted.checksum);

    struct http_answer answer;
    bool is_whole = download(buffer_text(&address), buffer_text(&header), &answer, body);
    long status = answer.status;
    server->rest = status                        ? 0
                   : server->rest < LONGEST_REST ? FIRST_REST + 2 * server->rest
                                                 : server->rest;
    server->rests_until = clock_now() + server->rest;
    if (is_whole && (status == HTTP_OK || status == HTTP_NOT_FOUND || status == HTTP_FORBIDDEN))
        return status == HTTP_OK ? DOWNLOAD_DONE : DOWNLOAD_ABSENT;
    /* Notes end up in profiles, and all of a URL but its host may be a secret. */
    if (is_whole)
        note(notes, NOTE_SYMBOL_SERVER,
             "the symbol server %.*s answered with status %ld, so some lines may be missing",
             SPAN_ARGS(url_host(wanted.url)), status);
    else
        note(notes, NOTE_SYMBOL_SERVER,
             "gave up for now on the symbol server %.*s: %s; check the URL on --symbol-path",
             SPAN_ARGS(url_host(wanted.url)), answer.problem);
    return DOWNLOAD_FAILED;
}

enum download_result symbol_server_fetch(struct symbol_server *server, struct download wanted,
                                         struct buffer *body, struct notes *notes)
{
    pthread_mutex_lock(&server->lock);
    enum download_result result =
        clock_now() < server->rests_until ? DOWNLOAD_FAILED : fetch(server, wanted, body, notes);
    pthread_mutex_unlock(&server->lock);
    return result;
}

int symbol_cache_store(const char *cache, const char *key, struct span bytes)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%s", cache, key);
    int error = make_directories(buffer_text(&path));
    return error ? error : file_replace(buffer_text(&path), bytes, NULL);
}
