#include "serve/pusher.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "export/pyroscope.h"
#include "serve/secret.h"

#include <errno.h>
#include <unistd.h>

#define OLDEST_ACCEPTED (3600 * SECOND)
#define CLOCK_MARGIN (300 * SECOND)

enum {
    BYTES_PER_SECOND = 2000000, /* half of what the server allows a tenant */
    MAX_ANSWER_SIZE = 1 << 20,
    QUOTED_ANSWER_SIZE = 200,
};

static bool is_about_credentials(long status)
{
    return status == 401 || status == 403;
}

/* Credentials may be in the middle of a rotation. */
static enum outcome outcome_of(long status)
{
    if (status / 100 == 2)
        return OUTCOME_DELIVERED;
    return status >= 500 || status == 408 || status == 429 || is_about_credentials(status)
               ? OUTCOME_FAILED
               : OUTCOME_REFUSED;
}

/* Such as a new series beyond the server's limit. Other services' requests may get through. */
static bool may_be_about_service(long status)
{
    return status == 429 || status == 500;
}

static const char *remedy_for(long status, struct span answer)
{
    if (span_contains(answer, "series limit"))
        return "; raise the server's max_global_series_per_tenant, or profile fewer processes";
    if (is_about_credentials(status))
        return "; check --push-user, --push-password-file and --push-tenant";
    return status / 100 == 3 || status == 404 || status == 405 ? "; check the --push URL" : "";
}

static bool read_credentials(const struct push_options *options, struct buffer *credentials,
                             struct attempt *attempt)
{
    buffer_printf(credentials, "%s:", options->user);
    const char *problem = secret_read(options->password_file, credentials);
    if (problem)
        buffer_printf(&attempt->problem, "cannot use '%s': %s", options->password_file, problem);
    return !problem;
}

static enum outcome post(void *context, struct attempt *attempt)
{
    struct pusher *pusher = context;
    const struct push_options *options = pusher->options;
    SCOPED_BUFFER(credentials);
    SCOPED_BUFFER(body);
    if (options->user && !read_credentials(options, &credentials, attempt))
        return OUTCOME_FAILED;
    struct http_request request = {
        .url = buffer_text(&pusher->url),
        .headers = (const char *[]){"Content-Type: application/proto",
                                    "Expect:", pusher->tenant_header.data, NULL},
        .body = buffer_span(&attempt->payload->bytes),
        .credentials = credentials.data,
        .ca_file = options->ca_file,
        .timeout = options->timeout,
        .time_limit = options->timeout,
        .size_limit = MAX_ANSWER_SIZE,
        .given_up_at = attempt->given_up_at};
    struct http_answer answer;
    if (!http_client_send(&pusher->client, &request, &answer, &body)) {
        buffer_add_text(&attempt->problem, answer.problem);
        return OUTCOME_FAILED;
    }
    struct cursor text = cursor_over(span_head(buffer_span(&body), QUOTED_ANSWER_SIZE));
    struct span first_line = cursor_line(&text);
    buffer_printf(&attempt->problem, "status %ld%s%.*s%s", answer.status,
                  first_line.size ? ": " : "", SPAN_ARGS(first_line),
                  remedy_for(answer.status, first_line));
    attempt->concerns_name = may_be_about_service(answer.status);
    if (attempt->concerns_name)
        buffer_printf(&attempt->problem, " (for the service %s)", attempt->payload->name);
    int64_t pace = (int64_t)pyroscope_request_weight(request.body) * SECOND / BYTES_PER_SECOND;
    attempt->rest = answer.retry_after > pace ? answer.retry_after : pace;
    return outcome_of(answer.status);
}

bool pusher_open(struct pusher *pusher, const struct push_options *options)
{
    *pusher = (struct pusher){.options = options};
    if (!http_client_prepare("--push"))
        return false;
    if (!secret_check("push-password-file", options->password_file))
        return false;
    if (options->ca_file && access(options->ca_file, R_OK) != 0)
        return fail("cannot use --push-ca-file '%s': %s", options->ca_file, strerror(errno));
    struct span base = span_without_suffix(span_from(options->url), "/");
    buffer_printf(&pusher->url, "%.*s" PYROSCOPE_PUSH_PATH,
                  SPAN_ARGS(span_without_suffix(base, PYROSCOPE_PUSH_PATH)));
    buffer_add(&pusher->host, url_host(options->url));
    if (options->tenant)
        buffer_printf(&pusher->tenant_header, "X-Scope-OrgID: %s", options->tenant);
    if (pusher->url.failed || pusher->host.failed || pusher->tenant_header.failed)
        return fail("out of memory");
    pusher->queue = delivery_queue_open(
        (struct destination){.name = buffer_text(&pusher->host),
                             .deliver = post,
                             .context = pusher,
                             .queue_size = options->queue_size,
                             .max_age = OLDEST_ACCEPTED - CLOCK_MARGIN - options->interval});
    return pusher->queue;
}

static void queue(void *queue, const char *service, struct buffer *request)
{
    delivery_queue_add(queue, service, request);
}

void pusher_add(struct pusher *pusher, struct profile *profile)
{
    bool has_folded = pyroscope_encode(profile, pusher->options->naming, queue, pusher->queue);
    if (has_folded && !pusher->has_folded)
        say("a push has room for %d endpoints of a service; the least busy count as \"other\", and "
            "the profiles still have them all",
            MAX_PUSHED_ENDPOINTS);
    pusher->has_folded |= has_folded;
}

bool pusher_close(struct pusher *pusher, int64_t deadline)
{
    if (!delivery_queue_close(pusher->queue, deadline))
        return false;
    http_client_close(&pusher->client);
    buffer_free(&pusher->url);
    buffer_free(&pusher->host);
    buffer_free(&pusher->tenant_header);
    return true;
}
