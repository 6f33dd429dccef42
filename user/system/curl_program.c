#include "system/curl_program.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define WAIT_STEP (5 * MILLISECOND)

/* Files in memory, so that no secret is on a command line or on a disk. */
enum channel {
    CHANNEL_SETTINGS = STDIN_FILENO,
    CHANNEL_ANSWER = STDOUT_FILENO,
    CHANNEL_ERRORS = STDERR_FILENO,
    CHANNEL_BODY,
    CHANNEL_HEADERS,
    CHANNEL_COUNT,
};

enum {
    MAX_TEXT_SIZE = 1 << 20,
    CANNOT_RUN = -1,
};

static void add_setting(struct buffer *settings, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_printf(settings, "%s = \"", name);
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            buffer_add_byte(settings, '\\');
        buffer_add_byte(settings, *value == '\n' ? 'n' : *value);
    }
    buffer_add_text(settings, "\"\n");
}

static void add_settings(struct buffer *settings, const struct http_request *request)
{
    long long timeout = (request->timeout + SECOND - 1) / SECOND;
    buffer_printf(settings,
                  "silent\nshow-error\ngloboff\nuser-agent = dotprof\ndump-header = /dev/fd/%d\n"
                  "connect-timeout = %lld\nspeed-time = %lld\nmax-time = %lld\n"
                  "max-filesize = %zu\n",
                  CHANNEL_HEADERS, timeout, timeout,
                  (long long)((request->time_limit + SECOND - 1) / SECOND), request->size_limit);
    if (request->body.size)
        buffer_printf(settings, "data-binary = @/dev/fd/%d\n", CHANNEL_BODY);
    else
        buffer_printf(settings, "location\nmax-redirs = %d\n", MAX_REDIRECTS);
    add_setting(settings, "url", request->url);
    add_setting(settings, "user", request->credentials);
    add_setting(settings, "cacert", request->ca_file);
    for (const char *const *header = request->headers; header && *header; header++)
        add_setting(settings, "header", *header);
}

static int await(pid_t pid, const _Atomic int64_t *given_up_at)
{
    int status = CANNOT_RUN;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (given_up_at && clock_now() > *given_up_at)
            kill(pid, SIGKILL);
        nanosleep(&(struct timespec){.tv_nsec = WAIT_STEP}, NULL);
    }
    return status;
}

/* Its wait status. -q leaves the user's .curlrc unread. */
static int run(const char *option, const int channels[CHANNEL_COUNT],
               const _Atomic int64_t *given_up_at)
{
    posix_spawn_file_actions_t actions;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return CANNOT_RUN;
    int error = 0;
    for (int i = 0; i < CHANNEL_COUNT && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, channels[i], i);
    pid_t pid = 0;
    if (!error)
        error = posix_spawnp(&pid, "curl", &actions, NULL,
                             (char *[]){"curl", "-q", (char *)option, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error ? CANNOT_RUN : await(pid, given_up_at);
}

/* Above the numbers that they get in the child, so that no copy overwrites another's source. */
static int open_channel(struct span contents)
{
    SCOPED_FD file = memfd_create("curl", MFD_CLOEXEC);
    if (file_write_all(file, contents) != 0 || lseek(file, 0, SEEK_SET) != 0)
        return -1;
    return fcntl(file, F_DUPFD_CLOEXEC, CHANNEL_COUNT);
}

static bool read_channel(int channel, size_t limit, struct buffer *out)
{
    return file_read_all(AT_FDCWD, fd_path(channel).text, limit, out) == 0;
}

/* After a redirect there are several blocks; the last one counts. */
static void read_headers(struct span headers, struct http_answer *answer)
{
    for (struct cursor lines = cursor_over(headers); cursor_left(&lines);) {
        struct cursor line = cursor_over(cursor_line(&lines));
        struct span name = cursor_word(&line);
        uint64_t number = cursor_decimal(&line);
        if (span_starts_with(name, "HTTP/"))
            *answer = (struct http_answer){.status = (long)number};
        else if (name.size && strncasecmp(name.data, "Retry-After:", name.size) == 0 &&
                 number < INT32_MAX)
            answer->retry_after = (int64_t)number * SECOND;
    }
}

bool curl_program_exists(void)
{
    SCOPED_FD sink = open_channel(span_from(""));
    return run("--version", (int[CHANNEL_COUNT]){sink, sink, sink, sink, sink}, NULL) == 0;
}

bool curl_program_send(const struct http_request *request, struct http_answer *answer,
                       struct buffer *body)
{
    SCOPED_BUFFER(settings);
    SCOPED_BUFFER(text);
    add_settings(&settings, request);
    struct span contents[CHANNEL_COUNT] = {
        [CHANNEL_SETTINGS] = buffer_span(&settings), [CHANNEL_BODY] = request->body};
    int channels[CHANNEL_COUNT];
    for (int i = 0; i < CHANNEL_COUNT; i++)
        channels[i] = open_channel(contents[i]);
    bool is_answered = run("-K-", channels, request->given_up_at) == 0 &&
                       read_channel(channels[CHANNEL_ANSWER], request->size_limit, body);
    read_channel(channels[is_answered ? CHANNEL_HEADERS : CHANNEL_ERRORS], MAX_TEXT_SIZE, &text);
    struct cursor errors = cursor_over(text.size ? buffer_span(&text) : span_from("curl failed"));
    struct span first_error = cursor_line(&errors);
    if (is_answered)
        read_headers(buffer_span(&text), answer);
    else
        snprintf(answer->problem, sizeof(answer->problem), "%.*s", SPAN_ARGS(first_error));
    for (int i = 0; i < CHANNEL_COUNT; i++)
        close_fd(&channels[i]);
    return is_answered;
}
