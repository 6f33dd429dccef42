#include "runtimes/coreclr/awaits/pending.h"

#include "base/clock.h"
#include "base/text.h"
#include "runtimes/coreclr/async/reader.h"
#include "runtimes/coreclr/awaits/census.h"
#include "runtimes/coreclr/clr_heap.h"
#include "runtimes/coreclr/clr_types.h"

#define LAST_NAMES (50 * MILLISECOND) /* beyond the limit, for those that are never cached */
#define REMEDY "try a newer dotprof"

struct pending_reader {
    struct census census;
    bool is_open;
};

/* What a library's method waits for, whatever task it does that with. Prefixes of frames' names. */
static const char queues[] =
    "System.Threading.SemaphoreSlim. System.Threading.RateLimiting. "
    "Microsoft.AspNetCore.RateLimiting.RateLimitingMiddleware.CombinedWaitAsync(";
static const char clients[] =
    "System.Net. System.IO. System.Data. Microsoft.Data. Microsoft.EntityFrameworkCore. Npgsql. "
    "MySqlConnector. MySql.Data. Oracle.ManagedDataAccess. MongoDB. StackExchange.Redis. Grpc.Net.";
static const char lifetimes[] =
    "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.WaitForShutdownAsync( "
    "System.Threading.Channels.ChannelReader< System.Net.HttpListener.";

void pending_reader_free(struct pending_reader *pending)
{
    if (pending)
        census_free(&pending->census);
    free(pending);
}

struct naming {
    struct async_reader *reader;
    struct model *model;
    struct pending_query *query;
};

static frame_id locate_code(const struct naming *naming, uint64_t code)
{
    struct async_sample sample = {.locate = naming->query->locate,
                                  .context = naming->query->context};
    return async_suspended_frame(naming->reader, &sample, code);
}

static bool identify(void *context, uint64_t code, bool *is_request_loop)
{
    const struct naming *naming = context;
    frame_id frame = locate_code(naming, code);
    *is_request_loop = async_role_of(naming->model, frame) == ROLE_REQUEST_LOOP;
    return frame && !span_starts_with(
                        model_text(naming->model, model_frame(naming->model, frame).name), "[");
}

static frame_id locate_word(const struct naming *naming, uint64_t word)
{
    struct async_reader *reader = naming->reader;
    if (word >> AWAITER_TAG_SHIFT == AWAITER_CODE)
        return locate_code(naming, word);
    const struct await_type *type = await_types_get(&reader->pending->census.types,
                                                    &reader->runtime->clr, AWAITER_ADDRESS(word));
    return async_awaiter_frame(reader, word, &type->facts, type->may_change);
}

static bool name_endpoint(const struct naming *naming, const struct raw_chain *raw,
                          struct async_sample *methods)
{
    struct async_reader *reader = naming->reader;
    const struct clr *clr = &reader->runtime->clr;
    struct clr_definition server;
    if (!reader->facts.modules[LIBRARY_SERVER] &&
        clr_find_definition(clr, clr_find_base(clr, raw->connection_type, CONNECTION_TYPE),
                            &server))
        process_facts_offer_module(&reader->facts, server.module,
                                   clr->find_metadata(clr->context, server.module, 0));
    return async_endpoint_name(reader, &raw->request, methods);
}

/* By the library's methods below the application's. Returns whether it has any of the latter. */
static bool refine_wait(const struct naming *naming, const struct raw_chain *raw,
                        struct pending_chain *chain)
{
    bool awaits_work = raw->flags & CHAIN_AWAITS_WORK, has_application = false;
    bool is_vague = chain->wait == WAIT_TASK || chain->wait == WAIT_OTHER;
    for (size_t i = 0; i < chain->methods.awaiter_count && !has_application; i++) {
        frame_id frame = chain->methods.awaiters[i];
        struct span name = model_text(naming->model, model_frame(naming->model, frame).name);
        enum wait_kind wait = !is_vague                             ? WAIT_OTHER
                              : text_starts_with_any(name, queues)  ? WAIT_SEMAPHORE
                              : text_starts_with_any(name, clients) ? WAIT_IO
                                                                    : WAIT_OTHER;
        if (wait != WAIT_OTHER) {
            chain->wait = wait;
            is_vague = awaits_work = false;
        }
        awaits_work |= text_starts_with_any(name, lifetimes);
        has_application = naming->query->is_application(naming->model, frame);
    }
    bool awaits_peer = raw->flags & CHAIN_IS_UPGRADED &&
                       (chain->wait == WAIT_IO || (is_vague && !has_application));
    if (chain->wait != WAIT_RUNNABLE && (chain->is_request ? awaits_peer : awaits_work))
        chain->wait = WAIT_IDLE;
    return has_application;
}

/* False if it is only the libraries' own work. */
static bool name_chain(const struct naming *naming, const struct raw_chain *raw,
                       struct pending_chain *chain)
{
    struct async_sample *methods = &chain->methods;
    *chain = (struct pending_chain){.methods.is_cut = raw->flags & CHAIN_IS_CUT,
                                    .wait = raw->wait,
                                    .is_request = raw->flags & CHAIN_IS_REQUEST,
                                    .is_running = raw->flags & CHAIN_IS_RUNNING};
    for (size_t i = raw->word_count; i-- > 0;) {
        frame_id frame = locate_word(naming, raw->words[i]);
        if (!frame) {
            methods->is_cut = naming->query->has_unnamed = true;
            break;
        }
        methods->awaiters[methods->awaiter_count++] = frame;
    }
    if (raw->request.route_hash)
        name_endpoint(naming, raw, methods);
    return refine_wait(naming, raw, chain) || chain->is_request;
}

/* The first round fills the caches of names, so that a chain is given only if all can be. */
static bool name_chains(const struct naming *naming, struct census *census)
{
    struct pending_query *query = naming->query;
    struct pending_chain chain;
    for (uint32_t id = 1; id <= census->counts.count; id++) {
        const struct raw_chain *raw = (const void *)intern_get(&census->chains, id).data;
        for (size_t i = 0; i < raw->word_count && time_limit_holds(&query->limit); i++)
            locate_word(naming, raw->words[i]);
        if (!time_limit_holds(&query->limit))
            return false;
        if (raw->request.route_hash && !name_endpoint(naming, raw, &chain.methods) &&
            live_gc_clock(&census->gc, &naming->reader->runtime->clr.memory) != census->clock)
            return false;
    }
    for (uint32_t id = 1; id <= census->counts.count; id++) {
        struct chain_count *count = &census->counts.items[id - 1];
        if (count->count <= 0)
            continue;
        if (name_chain(naming, (const void *)intern_get(&census->chains, id).data, &chain)) {
            chain.count = count->count;
            query->add(query->context, &chain);
        } else {
            count->is_dull = !chain.is_running;
        }
    }
    return true;
}

static const char *open_reader(struct process_names *names, struct async_reader *reader)
{
    if (names->process->memory_is_denied)
        return "its memory cannot be read; run with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
    if (!reader)
        return names->problem ? names->problem : "its runtime could not be read";
    if (!reader->pending && !(reader->pending = calloc(1, sizeof(*reader->pending))))
        return "dotprof could not get memory; raise its limits";
    struct pending_reader *pending = reader->pending;
    if (!pending->is_open)
        pending->is_open = clr_find_gc(&reader->runtime->clr, &pending->census.gc) &&
                           coreclr_find_gc_variables(names->process, &pending->census.gc);
    return pending->is_open ? NULL : "dotprof does not recognise its GC; " REMEDY;
}

enum pending_result pending_read(struct process_names *names, struct pending_query *query)
{
    struct naming naming = {async_reader_of(names), names->context->model, query};
    if ((query->problem = open_reader(names, naming.reader)))
        return PENDING_UNREADABLE;
    struct census *census = &naming.reader->pending->census;
    struct census_request request = {.clr = naming.reader->runtime->clr,
                                     .query = query,
                                     .most_reads = UINT64_MAX,
                                     .setbacks = &names->process->setbacks,
                                     .identify = identify,
                                     .context = &naming};
    async_reader_begin(naming.reader, query->limit.cpu_deadline -
                                          clock_read(CLOCK_THREAD_CPUTIME_ID) + LAST_NAMES);
    enum pending_result result = census_read(census, &request);
    if (result == PENDING_UNREADABLE)
        query->problem = "its heap is not as dotprof expects, or is over 256 GiB; " REMEDY;
    else if (result == PENDING_READ && census->lacks_field)
        query->problem = "its tasks or its server lack a field that dotprof reads; " REMEDY;
    else if (result == PENDING_READ && !name_chains(&naming, census))
        return PENDING_INTERRUPTED;
    return query->problem ? PENDING_UNREADABLE : result;
}
