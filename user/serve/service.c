#include "serve/service.h"

#include "base/stderr_queue.h"
#include "base/text.h"
#include "profile/merge.h"
#include "serve/flight_recorder.h"
#include "serve/metrics.h"
#include "serve/notes_log.h"
#include "serve/pusher.h"
#include "serve/routes.h"
#include "system/file.h"

#include <pthread.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define LONGEST_SLICE (5 * SECOND)
#define SHORTEST_SLICE (100 * MILLISECOND)
#define REPLY_TIMEOUT (2 * SECOND)
#define FLUSH_TIMEOUT (6 * SECOND) /* engines kill a container 10 s after SIGTERM */

/* Gathers slices for an output that wants them at intervals. */
struct period {
    int64_t length; /* 0 without such an output */
    int64_t ends_at;
    struct profile profile;
};

struct service {
    const struct serve_options *options;
    struct slices *slices;
    struct event_base *events;
    struct event *slice_event, *signal_event;
    int signals;
    pthread_t thread;
    bool is_started;

    struct history history;
    struct metrics metrics;
    struct notes_log notes;
    struct routes routes;
    struct period file_period, push_period;
    struct directory files, own_dumps, *dumps;
    struct pusher pusher;
    struct flight_recorder flight_recorder;
};

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t period_due(const struct period *period)
{
    return period->length ? period->ends_at : INT64_MAX;
}

static void reschedule(void *context)
{
    struct service *service = context;
    int64_t last = service->history.last_end, due = last + LONGEST_SLICE;
    due =
        earlier(due, earlier(period_due(&service->file_period), period_due(&service->push_period)));
    due = earlier(due, routes_due(&service->routes));
    due = earlier(due, flight_recorder_due(&service->flight_recorder));
    slices_want(service->slices, due > last + SHORTEST_SLICE ? due : last + SHORTEST_SLICE);
}

/* True at the period's end; the caller then empties it. */
static bool period_add(struct period *period, const struct slice *slice)
{
    if (!period->length)
        return false;
    if (!profile_merge(&period->profile, &slice->profile))
        say("lost a part of a profile: out of memory");
    if (slice->time < period->ends_at)
        return slice->is_last;
    period->ends_at += ((slice->time - period->ends_at) / period->length + 1) * period->length;
    return true;
}

static void period_empty(struct period *period)
{
    profile_free(&period->profile);
    period->profile = (struct profile){0};
}

static void dump_if_called_for(struct service *service, const struct slice *slice)
{
    SCOPED_BUFFER(details);
    enum dump_reason reason =
        flight_recorder_check(&service->flight_recorder, &slice->profile, slice->time, &details);
    if (reason == DUMP_NONE)
        return;
    struct profile minute = {0};
    say("writing the preceding minute: %s", buffer_text(&details));
    buffer_add_text(&details, ", so the flight recorder wrote this");
    if (history_merge(&service->history, slice->time - FLIGHT_LENGTH, &minute) &&
        VECTOR_PUSH(&minute.comments, profile_add_string(&minute, buffer_span(&details))))
        directory_add(service->dumps, &minute, reason, profile_end_time(&slice->profile));
    else
        say("lost that minute: out of memory");
    profile_free(&minute);
}

static void pass_on(struct service *service, const struct slice *slice)
{
    struct period *filed = &service->file_period, *pushed = &service->push_period;
    history_add(&service->history, &slice->profile, slice->time);
    notes_log_add(&service->notes, &slice->profile, slice->time);
    if (period_add(filed, slice)) {
        directory_add(&service->files, &filed->profile, DUMP_NONE, filed->profile.start_time);
        period_empty(filed);
    }
    if (period_add(pushed, slice)) {
        pusher_add(&service->pusher, &pushed->profile);
        period_empty(pushed);
    }
    dump_if_called_for(service, slice);
    int64_t needed_since = slice->time - FLIGHT_LENGTH;
    if (service->routes.server.http) {
        metrics_add(&service->metrics, slice);
        routes_advance(&service->routes, &slice->profile, slice->is_last);
        needed_since = earlier(needed_since, slice->time - service->options->listen.history);
    }
    history_forget(&service->history, earlier(needed_since, routes_needed_since(&service->routes)));
}

static void on_slice(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct service *service = context;
    struct slice *slice;
    if (!slices_take(service->slices, &slice))
        return;
    if (slice)
        pass_on(service, slice);
    if (!slice || slice->is_last)
        event_base_loopbreak(service->events);
    slice_free(slice);
    reschedule(service);
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct service *service = context;
    struct signalfd_siginfo info;
    service->flight_recorder.is_signal_pending |= read(fd, &info, sizeof(info)) > 0;
    reschedule(service);
}

static void write_metrics(void *context, struct buffer *out)
{
    const struct service *service = context;
    metrics_write(
        &service->metrics,
        &(struct metrics_sources){.push = service->pusher.queue,
                                  .files = service->files.queue,
                                  .dumps = service->own_dumps.queue,
                                  .flight_recorder = &service->flight_recorder,
                                  .history_size = service->history.size,
                                  .notes = service->notes.count,
                                  .evictions = service->routes.server.connections.evictions},
        out);
}

static void *serve(void *context)
{
    struct service *service = context;
    event_base_dispatch(service->events);
    for (int64_t deadline = clock_now() + REPLY_TIMEOUT;
         service->routes.server.unsent && clock_now() < deadline;) {
        event_base_loop(service->events, EVLOOP_NONBLOCK);
        nanosleep(&(struct timespec){.tv_nsec = MILLISECOND}, NULL);
    }
    return NULL;
}

static void log_for_libevent(int severity, const char *message)
{
    static int64_t logged_at;
    if (severity < EVENT_LOG_WARN || clock_now() - logged_at < 60 * SECOND)
        return;
    logged_at = clock_now();
    say("the HTTP server reports: %s", message);
}

static bool open_events(struct service *service)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGUSR1);
    event_set_log_callback(log_for_libevent);
    struct event_base *events = service->events = event_base_new();
    short always = EV_READ | EV_PERSIST;
    return (events &&
            (service->signals = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK)) >= 0 &&
            (service->signal_event =
                 event_new(events, service->signals, always, on_signal, service)) &&
            (service->slice_event =
                 event_new(events, service->slices->pipe[0], always, on_slice, service)) &&
            event_add(service->signal_event, NULL) == 0 &&
            event_add(service->slice_event, NULL) == 0) ||
           fail("cannot start an event loop: out of memory or of descriptors");
}

/* With no directory named, SIGUSR1 writes in the current one, where nothing is ever deleted. */
static bool open_directories(struct service *service)
{
    const struct file_options *files = &service->options->files;
    const char *dumps = service->options->dumps.directory;
    if (files->directory && !directory_open(&service->files, files->directory, files))
        return false;
    bool is_shared = dumps && directory_is_at(&service->files, dumps);
    service->dumps = is_shared ? &service->files : &service->own_dumps;
    return is_shared || directory_open(service->dumps, dumps ? dumps : ".", dumps ? files : NULL);
}

struct service *service_open(const struct serve_options *options, struct slices *slices)
{
    struct service *service = malloc(sizeof(*service));
    if (!service) {
        say("out of memory");
        return NULL;
    }
    *service = (struct service){
        .options = options,
        .slices = slices,
        .signals = -1,
        .metrics.processes = process_metrics_for(&options->capture.scope.labels),
        .file_period.length = options->files.directory ? options->files.interval : 0,
        .push_period.length = options->push.url ? options->push.interval : 0,
        .flight_recorder = flight_recorder_for(&options->dumps)};
    struct routes_owner owner = {&service->history, write_metrics, reschedule, service};
    if (open_events(service) && open_directories(service) &&
        (!options->push.url || pusher_open(&service->pusher, &options->push)) &&
        (!options->listen.address.any.sa_family ||
         routes_open(&service->routes, owner, &options->listen, service->events)))
        return service;
    service_close(service);
    return NULL;
}

static void announce(const char *verb, const char *place, int64_t interval)
{
    SCOPED_BUFFER(length);
    text_add_duration(&length, interval);
    if (interval)
        say("%s to %s every %s", verb, place, buffer_text(&length));
}

bool service_start(struct service *service)
{
    int64_t now = service->history.last_end = clock_now();
    service->metrics.started_at = clock_read(CLOCK_REALTIME);
    service->file_period.ends_at = now + service->file_period.length;
    service->push_period.ends_at = now + service->push_period.length;
    announce("writing", service->files.path, service->file_period.length);
    announce("pushing", buffer_text(&service->pusher.host), service->push_period.length);
    reschedule(service);
    service->is_started = pthread_create(&service->thread, NULL, serve, service) == 0;
    return service->is_started || fail("cannot start a thread; raise the limit on processes");
}

void service_close(struct service *service)
{
    if (!service)
        return;
    int64_t deadline = clock_now() + FLUSH_TIMEOUT;
    if (service->is_started)
        pthread_join(service->thread, NULL);
    routes_close(&service->routes);
    bool is_idle = directory_close(&service->files, deadline);
    is_idle &= directory_close(&service->own_dumps, deadline);
    is_idle &= pusher_close(&service->pusher, deadline);
    /* A stuck thread must not meet the libraries' clean-up. */
    if (!is_idle) {
        stderr_queue_flush();
        _exit(EXIT_SUCCESS);
    }
    flight_recorder_free(&service->flight_recorder);
    period_empty(&service->file_period);
    period_empty(&service->push_period);
    notes_log_free(&service->notes);
    process_metrics_free(&service->metrics.processes);
    history_free(&service->history);
    if (service->slice_event)
        event_free(service->slice_event);
    if (service->signal_event)
        event_free(service->signal_event);
    if (service->events)
        event_base_free(service->events);
    close_fd(&service->signals);
    free(service);
}
