#include "symbols/symbol_server.h"

#include "base/file.h"

#include <ctype.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_DOWNLOAD_SIZE = 1 << 30,
    PATIENCE_SECONDS = 5,
    MAX_DOWNLOAD_SECONDS = 120,
    MAX_REDIRECTS = 5,
    HTTP_OK = 200,
    HTTP_NOT_FOUND = 404,
    HTTP_FORBIDDEN = 403, /* what object stores say of a missing key */
};

/* Loaded on demand: libcurl brings some thirty libraries that nothing else needs. */
static struct {
    __typeof__(curl_easy_init) *init;
    __typeof__(curl_easy_setopt) *set;
    __typeof__(curl_easy_perform) *perform;
    __typeof__(curl_easy_getinfo) *get;
    __typeof__(curl_easy_cleanup) *cleanup;
    __typeof__(curl_easy_strerror) *describe;
    __typeof__(curl_slist_append) *append;
    __typeof__(curl_slist_free_all) *free_list;
} curl;

static bool load_curl(void)
{
    void *library = dlopen("libcurl.so.4", RTLD_NOW);
    if (!library)
        library = dlopen("libcurl-gnutls.so.4", RTLD_NOW);
    return library && (curl.init = dlsym(library, "curl_easy_init")) &&
           (curl.set = dlsym(library, "curl_easy_setopt")) &&
           (curl.perform = dlsym(library, "curl_easy_perform")) &&
           (curl.get = dlsym(library, "curl_easy_getinfo")) &&
           (curl.cleanup = dlsym(library, "curl_easy_cleanup")) &&
           (curl.describe = dlsym(library, "curl_easy_strerror")) &&
           (curl.append = dlsym(library, "curl_slist_append")) &&
           (curl.free_list = dlsym(library, "curl_slist_free_all"));
}

bool symbol_path_is_url(const char *path)
{
    return span_starts_with(span_from(path), "http://") ||
           span_starts_with(span_from(path), "https://");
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
    if (!load_curl())
        return fail(
            "a URL on --symbol-path needs libcurl.so.4; install libcurl4, or give a directory");
    int error = make_directories(buffer_text(&inside));
    if (!error && access(buffer_text(&inside), W_OK) != 0)
        error = -errno;
    return !error ||
           fail("cannot write the symbol cache '%s': %s; choose another with --symbol-cache", cache,
                strerror(-error));
}

static size_t receive(char *bytes, size_t size, size_t count, void *context)
{
    struct buffer *body = context;
    body->failed |= body->size + size * count > MAX_DOWNLOAD_SIZE;
    buffer_add(body, (struct span){bytes, size * count});
    return body->failed ? 0 : size * count;
}

static CURLcode download(const char *url, const char *header, struct buffer *body, long *status)
{
    CURL *request = curl.init();
    if (!request)
        return CURLE_OUT_OF_MEMORY;
    struct curl_slist *headers = header[0] ? curl.append(NULL, header) : NULL;
    curl.set(request, CURLOPT_URL, url);
    curl.set(request, CURLOPT_HTTPHEADER, headers);
    curl.set(request, CURLOPT_USERAGENT, "dotprof");
    curl.set(request, CURLOPT_WRITEFUNCTION, receive);
    curl.set(request, CURLOPT_WRITEDATA, body);
    curl.set(request, CURLOPT_NOSIGNAL, 1L);
    curl.set(request, CURLOPT_FOLLOWLOCATION, 1L);
    curl.set(request, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS);
    curl.set(request, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    curl.set(request, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl.set(request, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    curl.set(request, CURLOPT_TIMEOUT, (long)MAX_DOWNLOAD_SECONDS);
    CURLcode result = curl.perform(request);
    curl.get(request, CURLINFO_RESPONSE_CODE, status);
    curl.cleanup(request);
    curl.free_list(headers);
    return result;
}

/* Notes end up in profiles, and a URL may hold a password or a token. */
static struct span host_of(const char *url)
{
    struct span rest = span_after(span_from(url), span_find(span_from(url), "://") + strlen("://"));
    rest = span_head(rest, span_find(rest, "/"));
    return span_contains(rest, "@") ? span_after(rest, span_find_last(rest, '@') + 1) : rest;
}

bool symbol_servers_fetch(struct symbol_servers *servers, const char *url, const char *key,
                          const char *checksum, struct buffer *body, struct notes *notes)
{
    SCOPED_BUFFER(address);
    SCOPED_BUFFER(header);
    if (!curl.free_list || intern_find(&servers->unreachable, span_from(url)))
        return false;
    buffer_printf(&address, "%.*s/", SPAN_ARGS(span_without_suffix(span_from(url), "/")));
    for (const unsigned char *byte = (const unsigned char *)key; *byte; byte++)
        buffer_printf(&address, isalnum(*byte) || strchr("/._-", *byte) ? "%c" : "%%%02X", *byte);
    if (checksum)
        buffer_printf(&header, "SymbolChecksum: %s", checksum);

    long status = 0;
    CURLcode result = download(buffer_text(&address), buffer_text(&header), body, &status);
    if (result != CURLE_OK) {
        intern_add(&servers->unreachable, span_from(url));
        note(notes, "gave up on the symbol server %.*s: %s; check the URL on --symbol-path",
             SPAN_ARGS(host_of(url)), curl.describe(result));
    } else if (status != HTTP_OK && status != HTTP_NOT_FOUND && status != HTTP_FORBIDDEN) {
        note(notes, "the symbol server %.*s answered with status %ld, so some lines may be missing",
             SPAN_ARGS(host_of(url)), status);
    }
    return result == CURLE_OK && status == HTTP_OK;
}

int symbol_cache_store(const char *cache, const char *key, struct span bytes)
{
    SCOPED_BUFFER(path);
    buffer_printf(&path, "%s/%s", cache, key);
    int error = make_directories(buffer_text(&path));
    return error ? error : file_replace(buffer_text(&path), bytes, NULL);
}
