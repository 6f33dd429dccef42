#include "system/http_client.h"

#include "base/clock.h"
#include "base/message.h"

#include <curl/curl.h>
#include <dlfcn.h>
#include <stdio.h>

enum {
    MAX_REDIRECTS = 5,
};

/* Loaded on demand: its thirty libraries would add 6 MB and 5 ms to every run that makes no
 * request. */
static struct {
    __typeof__(curl_global_init) *start;
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_reset) *reset;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *get;
    __typeof__(curl_easy_cleanup) *cleanup;
    __typeof__(curl_easy_strerror) *describe;
    __typeof__(curl_slist_append) *append;
    __typeof__(curl_slist_free_all) *free_list;
} curl;

struct transfer {
    const struct http_request *request;
    struct buffer *body;
};

static bool load_curl(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    return library && (curl.start = dlsym(library, "curl_global_init")) &&
           (curl.init = dlsym(library, "curl_easy_init")) &&
           (curl.reset = dlsym(library, "curl_easy_reset")) &&
           (curl.set = dlsym(library, "curl_easy_setopt")) &&
           (curl.perform = dlsym(library, "curl_easy_perform")) &&
           (curl.get = dlsym(library, "curl_easy_getinfo")) &&
           (curl.cleanup = dlsym(library, "curl_easy_cleanup")) &&
           (curl.describe = dlsym(library, "curl_easy_strerror")) &&
           (curl.append = dlsym(library, "curl_slist_append")) &&
           (curl.free_list = dlsym(library, "curl_slist_free_all")) &&
           curl.start(CURL_GLOBAL_DEFAULT) == CURLE_OK;
}

bool http_client_prepare(const char *option)
{
    static bool is_loaded;
    is_loaded = is_loaded || load_curl();
    return is_loaded || fail("%s needs libcurl.so.4; install libcurl (libcurl4 on Debian)", option);
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    const struct transfer *transfer = context;
    struct buffer *body = transfer->body;
    body->failed |= body->size + size * count > transfer->request->size_limit;
    buffer_add(body, (struct span){bytes, size * count});
    return body->failed ? 0 : size * count;
}

static int is_given_up(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d)
{
    (void)a, (void)b, (void)c, (void)d;
    const struct transfer *transfer = context;
    return transfer->request->given_up_at && clock_now() > *transfer->request->given_up_at;
}

static void set_options(CURL *handle, struct transfer *transfer)
{
    const struct http_request *request = transfer->request;
    curl.set(handle, CURLOPT_URL, request->url);
    curl.set(handle, CURLOPT_USERAGENT, "dotprof");
    curl.set(handle, CURLOPT_WRITEFUNCTION, receive);
    curl.set(handle, CURLOPT_WRITEDATA, transfer);
    curl.set(handle, CURLOPT_XFERINFOFUNCTION, is_given_up);
    curl.set(handle, CURLOPT_XFERINFODATA, transfer);
    curl.set(handle, CURLOPT_NOPROGRESS, 0L);
    curl.set(handle, CURLOPT_NOSIGNAL, 1L);
    curl.set(handle, CURLOPT_CONNECTTIMEOUT_MS, (long)(request->timeout / MILLISECOND));
    curl.set(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(handle, CURLOPT_LOW_SPEED_TIME, (long)((request->timeout + SECOND - 1) / SECOND));
    curl.set(handle, CURLOPT_TIMEOUT_MS, (long)(request->time_limit / MILLISECOND));
    curl.set(handle, CURLOPT_USERPWD, request->credentials);
    const char *ca_file = request->ca_file ? request->ca_file : getenv("CURL_CA_BUNDLE");
    if (ca_file && ca_file[0])
        curl.set(handle, CURLOPT_CAINFO, ca_file);
    if (request->body.size) {
        curl.set(handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.size);
        curl.set(handle, CURLOPT_POSTFIELDS, request->body.data);
    } else {
        curl.set(handle, CURLOPT_FOLLOWLOCATION, 1L);
        curl.set(handle, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    }
}

static CURLcode perform(CURL *handle, struct transfer *transfer, struct http_answer *answer)
{
    struct curl_slist *headers = NULL;
    CURLcode result = CURLE_OK;
    for (const char *const *header = transfer->request->headers; header && *header; header++) {
        struct curl_slist *longer = curl.append(headers, *header);
        result = longer ? result : CURLE_OUT_OF_MEMORY;
        headers = longer ? longer : headers;
    }
    set_options(handle, transfer);
    curl.set(handle, CURLOPT_HTTPHEADER, headers);
    if (result == CURLE_OK)
        result = curl.perform(handle);
    curl_off_t seconds = 0;
    curl.get(handle, CURLINFO_RESPONSE_CODE, &answer->status);
    curl.get(handle, CURLINFO_RETRY_AFTER, &seconds);
    answer->retry_after = seconds > 0 && seconds < INT32_MAX ? seconds * SECOND : 0;
    curl.reset(handle);
    curl.free_list(headers);
    return result;
}

bool http_client_send(struct http_client *client, const struct http_request *request,
                      struct http_answer *answer, struct buffer *body)
{
    *answer = (struct http_answer){0};
    if (!client->handle)
        client->handle = curl.init();
    CURLcode result = client->handle
                          ? perform(client->handle, &(struct transfer){request, body}, answer)
                          : CURLE_OUT_OF_MEMORY;
    if (result != CURLE_OK)
        snprintf(answer->problem, sizeof(answer->problem), "%s", curl.describe(result));
    return result == CURLE_OK;
}

void http_client_close(struct http_client *client)
{
    if (client->handle)
        curl.cleanup(client->handle);
    client->handle = NULL;
}

bool url_is_http(const char *url)
{
    return span_starts_with(span_from(url), "http://") ||
           span_starts_with(span_from(url), "https://");
}

struct span url_host(const char *url)
{
    struct span rest = span_after(span_from(url), span_find(span_from(url), "://") + strlen("://"));
    rest = span_head(rest, span_find(rest, "/"));
    return span_contains(rest, "@") ? span_after(rest, span_find_last(rest, '@') + 1) : rest;
}
