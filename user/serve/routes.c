#include "serve/routes.h"

#include "base/clock.h"
#include "export/formats.h"
#include "profile/merge.h"
#include "serve/exposition.h"

#define STALLED_AFTER (60 * SECOND)

#define REPLY(routes, request, ...) http_server_reply_text(&(routes)->server, request, __VA_ARGS__)

static void answer_index(struct routes *routes, struct evhttp_request *request)
{
    SCOPED_BUFFER(text);
    buffer_add_text(&text, "/\n/healthz\n/metrics\n" PROFILES_PATH "all\n");
    for (const struct event_info *event = event_table; event < event_table + EVENT_COUNT; event++)
        if (event_is_in(event, &routes->types))
            buffer_printf(&text, PROFILES_PATH "%s\n", event->route);
    buffer_add_text(
        &text,
        "\n?seconds=N covers the next N seconds, ?last=N the last N, and "
        "?client=NAME all since NAME's previous request. ?from=TIME and ?to=TIME keep a part.\n"
        "?frames=KEYS turns labels into frames, and ?labels=KEYS keeps labels; the other labels "
        "go. "
        "?max_samples=N and ?max_size=SIZE bound the answer.\n");
    http_server_reply(&routes->server, request, HTTP_OK, PLAIN_TEXT, &text);
}

/* Replies itself if the capture lacks what is asked for. */
static bool check_events(struct routes *routes, const struct waiter *waiter)
{
    const struct query *query = &waiter->query;
    if (query->event && !event_is_in(query->event, &routes->types))
        REPLY(routes, waiter->request, HTTP_NOTFOUND,
              "%s is not captured; add it to the --events of dotprof serve", query->event->name);
    else if (query->type[0] && profile_find_type(&routes->types, query->type) < 0)
        REPLY(routes, waiter->request, HTTP_BADREQUEST,
              "the capture has no sample type '%s'; leave type out, and choose on the page",
              query->type);
    else
        return true;
    return false;
}

/* A new one takes the place of the one that has been away the longest. */
static struct client *find_client(struct routes *routes, uint64_t key)
{
    struct client *oldest = routes->clients;
    for (struct client *client = oldest; client < routes->clients + MAX_CLIENTS; client++) {
        if (client->key == key)
            return client;
        oldest = client->served_until < oldest->served_until ? client : oldest;
    }
    if (oldest->served_until && !routes->has_forgotten_client)
        say("more than %d names have come in client=, so the oldest are forgotten, and an unknown "
            "name gets the whole history; give each scraper one lasting name",
            MAX_CLIENTS);
    routes->has_forgotten_client |= oldest->served_until != 0;
    *oldest = (struct client){.key = key};
    return oldest;
}

/* Sets `may_repeat` for a client that may have been forgotten, and so may have had a part. */
static int64_t choose_start(struct routes *routes, const struct waiter *waiter, bool *may_repeat)
{
    const struct query *query = &waiter->query;
    int64_t now = routes->owner.history->last_end;
    if (query->client) {
        bool may_be_forgotten = routes->has_forgotten_client;
        struct client *client = find_client(routes, query->client);
        int64_t start = client->served_until;
        client->served_until = now;
        *may_repeat = !start && may_be_forgotten;
        if (*may_repeat) {
            start = now - routes->server.options->history;
            return waiter->since && waiter->since < start ? waiter->since : start;
        }
        return start ? start : waiter->since ? waiter->since : routes->previous_end;
    }
    return waiter->since ? waiter->since
                         : now - (query->last ? query->last : routes->server.options->history);
}

static bool warn_of_repeats(struct profile *profile)
{
    SCOPED_BUFFER(text);
    buffer_printf(&text,
                  "this covers the whole history, and may repeat earlier answers: dotprof "
                  "remembers only the last %d names in client=, and this is not among them",
                  MAX_CLIENTS);
    uint32_t comment = text.failed ? 0 : profile_add_string(profile, buffer_span(&text));
    return comment && VECTOR_PUSH(&profile->comments, comment);
}

/* The copy has none of the stacks and names of other times. */
static bool keep_range(const struct time_range *range, struct profile *profile,
                       struct buffer *problem)
{
    struct profile kept = {0};
    if (!time_range_is_set(range))
        return true;
    if (!time_range_apply(range, profile, problem))
        return false;
    bool is_copied = profile_merge(&kept, profile);
    profile_free(profile);
    *profile = kept;
    return is_copied;
}

static void answer_profile(struct routes *routes, const struct waiter *waiter)
{
    const struct query *query = &waiter->query;
    SCOPED_BUFFER(body);
    SCOPED_BUFFER(problem);
    struct profile all = {0}, part = {0}, *answer = query->event ? &part : &all;
    bool is_page = query->page == PAGE_FLAME_GRAPH, may_repeat = false;
    int64_t start = choose_start(routes, waiter, &may_repeat);
    /* Two requests of one client can meet at a slice's end, and leave the second no slice. */
    body.failed = !history_merge(routes->owner.history, start, &all) ||
                  (!all.type_count && !profile_merge(&all, &routes->types)) ||
                  !keep_range(&query->range, &all, &problem) ||
                  (query->event && !event_extract(query->event, &all, &part)) ||
                  (may_repeat && !warn_of_repeats(answer)) ||
                  !profile_reshape(answer, &query->shape);
    if (!body.failed)
        export_profile(is_page ? FORMAT_HTML : FORMAT_PPROF, answer,
                       &(struct report_options){.type = query->type[0] ? query->type : NULL,
                                                .title = "dotprof serve",
                                                .served_history = routes->server.options->history},
                       &body);
    profile_free(&part);
    profile_free(&all);
    if (problem.size)
        REPLY(routes, waiter->request, HTTP_BADREQUEST, "the history %s", buffer_text(&problem));
    else
        http_server_reply(&routes->server, waiter->request, HTTP_OK,
                          is_page ? "text/html; charset=utf-8" : "application/octet-stream", &body);
}

static void answer_metrics(struct routes *routes, struct evhttp_request *request)
{
    SCOPED_BUFFER(text);
    routes->owner.write_metrics(routes->owner.context, &text);
    http_server_reply(&routes->server, request, HTTP_OK, EXPOSITION_TYPE, &text);
}

/* False while it has to wait. */
static bool advance(struct routes *routes, struct waiter *waiter)
{
    const struct query *query = &waiter->query;
    int64_t now = routes->owner.history->last_end;
    if (http_request_is_abandoned(waiter->request)) {
        connections_note_use(&routes->server.connections, waiter->request, false);
        evhttp_send_error(waiter->request, HTTP_BADREQUEST, "The client stopped waiting");
        return true;
    }
    if (now < waiter->due && !routes->is_closing)
        return false;
    if (!check_events(routes, waiter))
        return true;
    if (query->wait && !waiter->since) {
        waiter->since = now;
        waiter->due = now + query->wait;
        if (!routes->is_closing)
            return false;
    }
    if (query->page == PAGE_METRICS)
        answer_metrics(routes, waiter->request);
    else if (query->page == PAGE_INDEX)
        answer_index(routes, waiter->request);
    else
        answer_profile(routes, waiter);
    return true;
}

void routes_advance(struct routes *routes, const struct profile *slice, bool is_last)
{
    if (!routes->types.type_count) {
        struct profile header = *slice; /* borrows its tables */
        header.samples = (struct intern){0};
        header.timeline = (struct timeline){0};
        header.comments.count = header.vitals.count = 0;
        header.start_time = header.end_time = header.duration = 0;
        profile_merge(&routes->types, &header);
    }
    routes->is_closing = is_last;
    size_t kept = 0;
    VECTOR_FOR_EACH (waiter, &routes->waiters)
        if (!advance(routes, waiter))
            routes->waiters.items[kept++] = *waiter;
    routes->waiters.count = kept;
    routes->previous_end = routes->owner.history->last_end;
}

/* With every place taken, the metrics are those of the last slice. */
static void let_wait(struct routes *routes, struct waiter waiter)
{
    struct connections *connections = &routes->server.connections;
    if (routes->waiters.count < connections_max_waiting(connections) &&
        VECTOR_PUSH(&routes->waiters, waiter))
        connections_note_use(connections, waiter.request, true);
    else if (waiter.query.page == PAGE_METRICS)
        answer_metrics(routes, waiter.request);
    else
        REPLY(routes, waiter.request, HTTP_SERVUNAVAIL,
              "%zu requests are waiting already; try later", routes->waiters.count);
}

static void handle(struct evhttp_request *request, void *context)
{
    struct routes *routes = context;
    SCOPED_BUFFER(problem);
    const struct evhttp_uri *uri = evhttp_request_get_evhttp_uri(request);
    const char *path = evhttp_uri_get_path(uri), *parameters = evhttp_uri_get_query(uri);
    struct waiter waiter = {.request = request, .due = clock_now()};
    int64_t silence = waiter.due - routes->owner.history->last_end;
    query_read_path(&waiter.query, path ? path : "");
    if (waiter.query.page != PAGE_HEALTH && !http_server_admits(&routes->server, request))
        return;
    if (waiter.query.page == PAGE_UNKNOWN)
        REPLY(routes, request, HTTP_NOTFOUND, "no such page; " PROFILES_PATH " lists them");
    else if (!query_read_parameters(&waiter.query, parameters ? parameters : "", &problem))
        REPLY(routes, request, HTTP_BADREQUEST, "%s", buffer_text(&problem));
    else if (routes->is_closing)
        REPLY(routes, request, HTTP_SERVUNAVAIL, "dotprof is stopping");
    else if (silence > STALLED_AFTER)
        REPLY(routes, request, HTTP_SERVUNAVAIL, "the capture has been stalled for %lld s",
              (long long)(silence / SECOND));
    else if (waiter.query.page == PAGE_HEALTH)
        REPLY(routes, request, HTTP_OK, "ok");
    else
        let_wait(routes, waiter);
    routes->owner.reschedule(routes->owner.context);
}

bool routes_open(struct routes *routes, struct routes_owner owner,
                 const struct listen_options *options, struct event_base *events)
{
    *routes = (struct routes){.owner = owner};
    return http_server_open(&routes->server, options, events, handle, routes);
}

void routes_close(struct routes *routes)
{
    http_server_close(&routes->server);
    VECTOR_FREE(&routes->waiters);
    profile_free(&routes->types);
}

int64_t routes_due(const struct routes *routes)
{
    int64_t due = INT64_MAX;
    VECTOR_FOR_EACH (waiter, &routes->waiters)
        due = waiter->due < due ? waiter->due : due;
    return due;
}

int64_t routes_needed_since(const struct routes *routes)
{
    int64_t since = INT64_MAX;
    VECTOR_FOR_EACH (waiter, &routes->waiters)
        since = waiter->since && waiter->since < since ? waiter->since : since;
    return since;
}
