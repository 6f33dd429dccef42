#include "symbols/search/lookup.h"

#include "base/clock.h"
#include "symbols/late_files.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>

#define FIRST_REST SECOND
#define LONGEST_REST (512 * SECOND)

enum {
    MAX_PLACES = 256, /* that are remembered */
};

struct attempt {
    struct job job;
    struct symbol_context *context;
    struct lookup *lookup;
    const struct lookup_kind *kind;
    void *owner;
    char *path;
    struct finder finder;
    bool is_found;
    max_align_t result[];
};

static void run(struct job *job)
{
    struct attempt *attempt = (struct attempt *)job;
    attempt->is_found = attempt->kind->search(attempt->owner, span_from(attempt->path),
                                              &attempt->finder, attempt->result);
}

static void finish(struct job *job);

static void submit(struct attempt *attempt, bool is_patient)
{
    static const struct job_kind local = {run, finish, 4, 2, false};
    static const struct job_kind patient = {run, finish, 64, 2, true};
    struct symbol_context *context = attempt->context;
    attempt->job =
        (struct job){is_patient ? &patient : &local, (uint64_t)attempt->finder.pid, NULL};
    attempt->finder.is_patient = is_patient;
    attempt->finder.is_unfinished = false;
    attempt->lookup->local_attempts += !is_patient;
    context->local_jobs += !is_patient;
    context->patient_since = is_patient ? clock_now() : context->patient_since;
    workers_submit(context->modules->workers, &attempt->job);
}

static void expect_retry(const struct lookup *lookup, struct symbol_context *context)
{
    if (lookup->retry_at && (!context->retry_at || lookup->retry_at < context->retry_at))
        context->retry_at = lookup->retry_at;
}

/* At a multiple of the rest, so that the retries of many files come together. */
static void plan_retry(struct lookup *lookup, struct symbol_context *context)
{
    lookup->rest = !lookup->rest                 ? FIRST_REST
                   : lookup->rest < LONGEST_REST ? 2 * lookup->rest
                                                 : lookup->rest;
    lookup->retry_at = (clock_now() / lookup->rest + 2) * lookup->rest;
    expect_retry(lookup, context);
}

static void attempt_free(struct attempt *attempt)
{
    close_fd(&attempt->finder.root);
    free(attempt->path);
    free(attempt);
}

static void finish(struct job *job)
{
    struct attempt *attempt = (struct attempt *)job;
    struct symbol_context *context = attempt->context;
    struct lookup *lookup = attempt->lookup;
    bool was_patient = attempt->finder.is_patient,
         is_first = attempt->is_found && !lookup->is_found;
    lookup->local_attempts -= !was_patient;
    context->local_jobs -= !was_patient;
    notes_move(context->notes, &attempt->finder.notes);
    if (attempt->is_found && !is_first)
        attempt->kind->drop(attempt->result);
    lookup->is_found |= is_first;
    bool may_find_more = !lookup->is_found && attempt->finder.is_unfinished;
    if (may_find_more && !was_patient) {
        submit(attempt, true);
        attempt->kind->take(attempt->owner, NULL, context);
        return;
    }
    if (may_find_more)
        plan_retry(lookup, context);
    if (is_first && lookup->was_given_up)
        symbol_context_renew(context);
    lookup->was_given_up |= !--lookup->attempts && !lookup->is_found;
    id_map_remove(&context->attempts, (uintptr_t)attempt);
    attempt->kind->take(attempt->owner, is_first ? attempt->result : NULL, context);
    attempt->kind->hold(attempt->owner, false);
    attempt_free(attempt);
}

/* A process that went too fast to tell its root had its files in ours. */
static struct attempt *attempt_for(struct lookup *lookup, struct lookup_offer offer,
                                   struct symbol_context *context)
{
    struct attempt *attempt = calloc(1, sizeof(*attempt) + offer.kind->result_size);
    if (!attempt)
        return NULL;
    int root = offer.process->root;
    *attempt = (struct attempt){.context = context,
                                .lookup = lookup,
                                .kind = offer.kind,
                                .owner = offer.owner,
                                .path = strndup(offer.path.data, offer.path.size),
                                .finder = {.places = &context->places,
                                           .pid = offer.process->pid,
                                           .root = root >= 0 ? fcntl(root, F_DUPFD_CLOEXEC, 0)
                                                             : open("/", O_PATH | O_CLOEXEC)}};
    process_count_failure(offer.process, attempt->finder.root < 0 ? -errno : 0);
    if (attempt->path && attempt->finder.root >= 0 &&
        id_map_put_pointer(&context->attempts, (uintptr_t)attempt, attempt))
        return attempt;
    attempt_free(attempt);
    return NULL;
}

bool lookup_offer(struct lookup *lookup, struct lookup_offer offer, struct symbol_context *context)
{
    if (lookup->is_found)
        return false;
    uint64_t place = hash_bytes(span_directory(offer.path)) ^ offer.process->root_id;
    bool is_retry = lookup->retry_at && clock_now() >= lookup->retry_at;
    if (is_retry || lookup->places.count == MAX_PLACES)
        id_map_free(&lookup->places);
    lookup->retry_at = is_retry ? 0 : lookup->retry_at;
    expect_retry(lookup, context);
    if (id_map_get(&lookup->places, place))
        return false;
    struct attempt *attempt = attempt_for(lookup, offer, context);
    if (!attempt) {
        plan_retry(lookup, context);
        lookup->was_given_up = true;
        return false;
    }
    id_map_put(&lookup->places, place, true);
    bool begins_anew = !lookup->attempts++ && lookup->was_given_up;
    offer.kind->hold(offer.owner, true);
    submit(attempt, false);
    return begins_anew;
}

void lookup_free(struct lookup *lookup)
{
    id_map_free(&lookup->places);
}

void lookups_note(struct symbol_context *context)
{
    struct late_files files = {0};
    size_t position = 0;
    for (const struct attempt *each; (each = id_map_next_pointer(&context->attempts, &position));)
        if (!each->lookup->is_found)
            late_files_add(&files, span_from(each->path));
    late_files_note(&files,
                    "may lack names or lines: the search for their symbols had not ended; check "
                    "their mounts and --symbol-path, or ",
                    context->notes);
}
