#include "cli/options/serve_options.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/values.h"
#include "cli/commands.h"
#include "cli/options/capture_arguments.h"
#include "cli/options/environment.h"
#include "serve/http_server.h"
#include "system/http_client.h"

#include <ctype.h>

#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST_RETENTION (3650 * DAY)
#define DEFAULT_ADDRESS "127.0.0.1:7117"

enum {
    DEFAULT_FREQUENCY = 19,
    LOW_RATE_FREQUENCY = 20,
    SMALLEST_SIZE = 1 << 10,
    SUSPECT_SIZE = 1 << 20, /* fewer bytes than this may have been meant as megabytes */
    MAX_CPU_PERCENT = 1000000,
};

/* Defines the reader of an option that is kept as it was given. */
#define TEXT_READER(function, member)                                                              \
    static bool function(const char *text, void *target)                                           \
    {                                                                                              \
        ((struct serve_options *)target)->member = text;                                           \
        return true;                                                                               \
    }
#define TIME_READER(function, member, name, longest, longest_text)                                 \
    static bool function(const char *text, void *target)                                           \
    {                                                                                              \
        return read_time(text, longest, &((struct serve_options *)target)->member) ||              \
               fail("bad --" name " '%s': use a time from 1s to " longest_text, text);             \
    }
#define SIZE_READER(function, member, name)                                                        \
    static bool function(const char *text, void *target)                                           \
    {                                                                                              \
        uint64_t *size = &((struct serve_options *)target)->member;                                \
        return (value_read_size(span_from(text), size) && *size >= SMALLEST_SIZE) ||               \
               fail("bad --" name " '%s': use a size of 1K or more, such as 500M or 2G", text);    \
    }

static bool read_time(const char *text, int64_t longest, int64_t *time)
{
    return value_read_duration(span_from(text), time) && *time >= SECOND && *time <= longest;
}

TEXT_READER(read_token_file, listen.token_file)
TEXT_READER(read_output_directory, files.directory)
TEXT_READER(read_dump_directory, dumps.directory)
TEXT_READER(read_password_file, push.password_file)
TEXT_READER(read_ca_file, push.ca_file)
TIME_READER(read_history, listen.history, "history", HOUR, "1h")
TIME_READER(read_interval, files.interval, "interval", HOUR, "1h")
TIME_READER(read_age, files.max_age, "retain-age", LONGEST_RETENTION, "3650d")
TIME_READER(read_push_interval, push.interval, "push-interval", 10 * MINUTE, "10m")
TIME_READER(read_push_timeout, push.timeout, "push-timeout", 10 * MINUTE, "10m")
TIME_READER(read_dump_interval, dumps.interval, "dump-interval", 30 * DAY, "30d")
SIZE_READER(read_total_size, files.max_size, "retain-size")
SIZE_READER(read_queue_size, push.queue_size, "push-queue")

/* Whoever leaves out the unit may mean days, and what is deleted by that mistake stays deleted. */
static bool read_retained_age(const char *text, void *target)
{
    struct file_options *files = &((struct serve_options *)target)->files;
    if (span_ends_with(span_from(text), "M"))
        return fail("bad --retain-age '%s': M could be months or minutes; use days, such as 180d, "
                    "or m for minutes",
                    text);
    if (!read_age(text, target))
        return false;
    files->spares_earlier_files = !value_has_unit(span_from(text));
    if (files->spares_earlier_files)
        say("--retain-age %s has no unit, so it is taken for seconds, and holds only for the files "
            "of this run; for days, use %sd",
            text, text);
    return true;
}

static bool read_retained_size(const char *text, void *target)
{
    if (!read_total_size(text, target))
        return false;
    if (!value_has_unit(span_from(text)) &&
        ((struct serve_options *)target)->files.max_size < SUSPECT_SIZE)
        say("--retain-size %s has no unit, so it is taken for bytes; for megabytes, use %sM", text,
            text);
    return true;
}

static bool read_address(const char *text, void *target)
{
    return socket_address_read(text, &((struct serve_options *)target)->listen.address) ||
           fail("bad --listen '%s': use a port on loopback, such as 7117, or a numeric address and "
                "a port, such as 0.0.0.0:7117 or [::]:7117; '*:7117' is every address",
                text);
}

/* It is not quoted back, in case it holds a password. */
static bool read_url(const char *url, void *target)
{
    ((struct serve_options *)target)->push.url = url;
    if (!url_is_http(url) || !url_host(url).size || strpbrk(url, "?# "))
        return fail("bad --push: use the server's address, such as http://pyroscope:4040");
    return url_host(url).data[-1] != '@' ||
           fail("bad --push: keep credentials out of the URL; use --push-user and "
                "--push-password-file");
}

static bool is_header_text(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text) && *text != ':')
        text++;
    return !*text;
}

static bool read_user(const char *name, void *target)
{
    ((struct serve_options *)target)->push.user = name;
    return is_header_text(name) ||
           fail("bad --push-user: give only the name, and the password in --push-password-file");
}

static bool read_tenant(const char *name, void *target)
{
    ((struct serve_options *)target)->push.tenant = name;
    return is_header_text(name) ||
           fail("bad --push-tenant '%s': it cannot hold a colon or a control character", name);
}

static bool read_naming(const char *text, void *target)
{
    bool is_by_container = value_is(span_from(text), "container");
    ((struct serve_options *)target)->push.naming = is_by_container ? BY_CONTAINER : BY_WORKLOAD;
    return is_by_container || value_is(span_from(text), "workload") ||
           fail("bad --push-names '%s': use workload or container", text);
}

static bool read_condition(struct span text, struct dump_options *dumps)
{
    struct cursor cursor = cursor_over(text);
    struct cursor before = cursor_over(cursor_until(&cursor, '>'));
    struct span name = cursor_line(&before), limit = cursor_line(&cursor);
    /* A bare number would be seconds, where most would mean milliseconds. */
    if (value_is(name, "gc-pause"))
        return value_has_unit(limit) && value_read_duration(limit, &dumps->longest_pause);
    struct cursor percent = cursor_over(span_without_suffix(limit, "%"));
    if (value_is(name, "cpu"))
        return value_read_number(cursor_line(&percent), 1, MAX_CPU_PERCENT, &dumps->cpu_percent);
    if (value_is(name, "memory"))
        return value_read_number(cursor_line(&percent), 1, 99, &dumps->memory_percent);
    if (value_is(name, "throttled"))
        return dumps->on_throttling =
                   value_read_number(cursor_line(&percent), 0, 99, &dumps->throttled_percent);
    if (value_is(text, "starvation"))
        return dumps->on_starvation = true;
    return dumps->on_induced_gc = value_is(text, "induced-gc");
}

static bool read_conditions(const char *list, void *target)
{
    for (struct cursor items = cursor_over(span_from(list)); cursor_left(&items);) {
        struct cursor item = cursor_over(cursor_until(&items, ','));
        if (!read_condition(cursor_line(&item), &((struct serve_options *)target)->dumps))
            return fail("bad --dump-on '%s': use 'gc-pause>200ms', induced-gc, 'cpu>80%%', "
                        "starvation, 'throttled>25%%' or 'memory>90%%', in quotes for the shell",
                        list);
    }
    return true;
}

static bool read_sessions(const char *none, void *target)
{
    (void)none;
    ((struct serve_options *)target)->allows_sessions = true;
    return true;
}

static const struct option_spec session_specs[] = {
    {"sessions", 0, NULL,
     "connect to processes, which alloc, exceptions, contention and most of live need; without "
     "this, serve never "
     "does",
     read_sessions, NULL},
    {0},
};

static const struct option_spec listen_specs[] = {
    {"listen", 0, "[ADDRESS:]PORT",
     "serve profiles and metrics here (default: " DEFAULT_ADDRESS ", if there is no other output)",
     read_address, NULL},
    {"token-file", 0, "FILE", "read the bearer token that clients must send from this file",
     read_token_file, NULL},
    {"history", 0, "TIME", "how far back a request can look (default: 5m)", read_history, NULL},
    {0},
};

static const struct option_spec file_specs[] = {
    {"output-dir", 0, "DIR", "write a pprof file here for each interval", read_output_directory,
     NULL},
    {"interval", 0, "TIME", "the time that each file covers (default: 1m)", read_interval, NULL},
    {"retain-age", 0, "TIME", "delete dotprof's files when they are this old (default: 7d)",
     read_retained_age, NULL},
    {"retain-size", 0, "SIZE",
     "delete the oldest files when all of them take more than this (default: 1G)",
     read_retained_size, NULL},
    {0},
};

static const struct option_spec push_specs[] = {
    {"push", 0, "URL", "send profiles to this Pyroscope server", read_url, NULL},
    {"push-interval", 0, "TIME", "the time that each push covers (default: 15s)",
     read_push_interval, NULL},
    {"push-names", 0, "workload|container",
     "name a pod's service by its workload (the default), or as NAMESPACE/CONTAINER", read_naming,
     NULL},
    {"push-user", 0, "NAME", "the user name for Basic authentication", read_user, NULL},
    {"push-password-file", 0, "FILE", "read that user's password from this file",
     read_password_file, NULL},
    {"push-tenant", 0, "ID", "send this as the X-Scope-OrgID header", read_tenant, NULL},
    {"push-ca-file", 0, "FILE", "trust the certificates in this file", read_ca_file, NULL},
    {"push-timeout", 0, "TIME", "give up on a request after this time (default: 10s)",
     read_push_timeout, NULL},
    {"push-queue", 0, "SIZE", "memory for profiles that wait to be sent (default: 32M)",
     read_queue_size, NULL},
    {0},
};

static const struct option_spec dump_specs[] = {
    {"dump-on", 0, "CONDITION",
     "write the last minute to a file when this happens: 'gc-pause>200ms', induced-gc, "
     "'cpu>80%', starvation, 'throttled>25%' or 'memory>90%'; repeatable. SIGUSR1 also writes one",
     read_conditions, NULL},
    {"dump-dir", 0, "DIR", "write those files here (default: --output-dir)", read_dump_directory,
     NULL},
    {"dump-interval", 0, "TIME", "write at most one such file in this time (default: 1m)",
     read_dump_interval, NULL},
    {0},
};

const struct option_group serve_option_groups[] = {
    SCOPE_GROUP(struct serve_options, capture),
    {"HTTP", listen_specs, 0},
    {"Files", file_specs, 0},
    {"Push", push_specs, 0},
    {"Flight recorder", dump_specs, 0},
    EVENT_GROUP(struct serve_options, capture),
    {"Contact", session_specs, 0},
    TUNING_GROUP(struct serve_options, capture),
    {0},
};

static bool has_condition(const struct dump_options *dumps)
{
    return dumps->longest_pause || dumps->on_induced_gc || dumps->cpu_percent ||
           dumps->on_starvation || dumps->on_throttling || dumps->memory_percent;
}

static bool check_combination(const struct serve_options *options)
{
    const struct push_options *push = &options->push;
    const struct dump_options *dumps = &options->dumps;
    if (options->capture.is_passive &&
        options->capture.events & SESSION_EVENTS & ~(1U << EVENT_LIVE))
        return fail("alloc, exceptions and contention need a session in each process; give "
                    "--sessions, and not --passive");
    if (!push->url && (push->user || push->password_file || push->tenant || push->ca_file))
        return fail("the --push-* options need --push URL");
    if (!push->user != !push->password_file)
        return fail("--push-user and --push-password-file need each other");
    if (has_condition(dumps) && !dumps->directory)
        return fail("--dump-on needs a place for its files; give --dump-dir or --output-dir");
    if ((dumps->longest_pause || dumps->on_induced_gc) && !captures(&options->capture, EVENT_GC))
        return fail("that --dump-on needs gc among the --events");
    return !dumps->cpu_percent || captures(&options->capture, EVENT_CPU) ||
           fail("that --dump-on needs cpu among the --events");
}

static void complete(struct serve_options *options)
{
    options->capture.is_passive |= !options->allows_sessions;
    struct capture_options *capture = &options->capture;
    if (!capture->frequency)
        capture->frequency = DEFAULT_FREQUENCY;
    if (capture->frequency <= LOW_RATE_FREQUENCY) {
        capture->poll_interval = SERVE_POLL_INTERVAL;
        capture->is_low_rate = true;
    }
    capture->resolution = capture->resolution ? capture->resolution : SECOND;
    capture_arguments_complete(capture, SERVE_EVENTS);
    if (!options->dumps.directory)
        options->dumps.directory = options->files.directory;
    /* Any user of the machine could read a port that nobody asked for. */
    bool has_other_output = options->push.url || options->dumps.directory;
    if (!options->listen.address.any.sa_family && (!has_other_output || options->listen.token_file))
        socket_address_read(DEFAULT_ADDRESS, &options->listen.address);
}

bool serve_arguments_read(int count, char **words, struct serve_arguments *arguments)
{
    *arguments = (struct serve_arguments){
        .options = {
            .capture = {.scope.awaits_containers = true},
            .listen.history = 5 * MINUTE,
            .files = {.interval = MINUTE, .max_age = 7 * DAY, .max_size = 1 << 30},
            .push = {.interval = 15 * SECOND, .timeout = 10 * SECOND, .queue_size = 32 << 20},
            .dumps.interval = MINUTE}};
    struct serve_options *options = &arguments->options;
    struct arguments line;
    if (!arguments_read(&serve_command, count, words, options, &line))
        return false;
    arguments->wants_help = line.wants_help;
    if (line.wants_help)
        return true;
    if (!environment_read(&serve_command, line.given, options, &arguments->texts))
        return false;
    complete(options);
    return check_combination(options);
}

void serve_arguments_free(struct serve_arguments *arguments)
{
    capture_arguments_free(&arguments->options.capture);
    intern_free(&arguments->texts);
}
