#include "capture/pending_chains.h"

#include "base/clock.h"
#include "capture/logical_stack.h"
#include "symbols/frame_names.h"

#define PAUSE_POLL MILLISECOND
#define LAST_TRIES (50 * MILLISECOND)

enum {
    USUAL_HEAP_BYTES = 3 << 19,
    USUAL_SURVIVOR_BYTES =
        32 << 20, /* as a rule all: what one reading finds there, the next keep */
    USUAL_CHAIN_READS = 1000,
    FEWEST_CHAIN_READS = 800,
    WHOLE_EFFORT = 1 << 20,
};

struct collector {
    struct symbolizer *symbolizer;
    struct process_names *names;
    struct pending_chains *chains;
};

const char *pending_chains_problem(const struct process_names *names)
{
    if (!names->namer || !names->namer->async)
        return NO_ASYNC_NAMER;
    return uses_source(names->context, SOURCE_MEMORY) ? NULL : "add memory to --names";
}

static frame_id locate(void *context, uint64_t address)
{
    const struct collector *collector = context;
    struct process *process = collector->names->process;
    struct frame_query query = {.process = process,
                                .mapping = address_space_find(&process->code, address),
                                .address = address,
                                .time = (uint64_t)clock_now()};
    return query.mapping ? symbolizer_locate(collector->symbolizer, collector->names, &query) : 0;
}

static void add(void *context, const struct pending_chain *chain)
{
    const struct collector *collector = context;
    struct model *model = collector->symbolizer->context.model;
    frame_id frames[MAX_ADDED_FRAMES + 1];
    bool is_truncated = chain->methods.is_cut;
    size_t count = logical_stack_apply(model, &chain->methods, frames, &is_truncated);
    if (is_truncated || !count)
        frames[count++] = frame_unnamed(model, span_from(""), span_from("truncated"), 0);
    struct pending_group group = {.stack = model_add_stack(model, frames, count),
                                  .endpoint = model_add_text(model, chain->methods.endpoint),
                                  .wait = chain->wait,
                                  .is_request = chain->is_request,
                                  .is_running = chain->is_running,
                                  .count = chain->count};
    model->dropped += !group.stack || !VECTOR_PUSH(&collector->chains->groups, group);
}

static int compare_groups(const void *left, const void *right)
{
    return memcmp(left, right, offsetof(struct pending_group, is_running) + sizeof(bool));
}

/* One method's code may be there in several tiers, and for several types. */
static void join_equal(struct pending_chains *chains)
{
    size_t count = 0;
    VECTOR_SORT(&chains->groups, compare_groups);
    VECTOR_FOR_EACH (group, &chains->groups) {
        if (count && compare_groups(group, &chains->groups.items[count - 1]) == 0)
            chains->groups.items[count - 1].count += group->count;
        else
            chains->groups.items[count++] = *group;
    }
    chains->groups.count = count;
}

static enum pending_result try_once(struct collector collector, double effort,
                                    struct time_limit limit, bool counts_branches)
{
    struct process_names *names = collector.names;
    struct pending_chains *chains = collector.chains;
    struct pending_query query = {.heap_bytes = (uint64_t)(effort * USUAL_HEAP_BYTES),
                                  .survivor_bytes = (uint64_t)(effort * USUAL_SURVIVOR_BYTES),
                                  .chain_reads =
                                      FEWEST_CHAIN_READS + (uint64_t)(effort * USUAL_CHAIN_READS),
                                  .limit = limit,
                                  .counts_branches = counts_branches,
                                  .locate = locate,
                                  .is_application = frame_is_application,
                                  .add = add,
                                  .context = &collector,
                                  .backlog = UINT64_MAX,
                                  .problem = pending_chains_problem(names)};
    *chains = (struct pending_chains){0};
    enum pending_result result =
        query.problem ? PENDING_UNREADABLE : names->namer->async->read_pending(names, &query);
    query.context = NULL;
    chains->answer = query;
    join_equal(chains);
    return result;
}

enum pending_result pending_chains_sample(struct symbolizer *symbolizer,
                                          struct process_names *names, double effort,
                                          struct time_limit limit, struct pending_chains *chains)
{
    return try_once((struct collector){symbolizer, names, chains}, effort, limit, false);
}

enum pending_result pending_chains_read_all(struct symbolizer *symbolizer,
                                            struct process_names *names, int64_t deadline,
                                            struct pending_chains *chains)
{
    uint64_t backlog = UINT64_MAX;
    for (double effort = WHOLE_EFFORT;;) {
        bool is_late = clock_now() >= deadline - LAST_TRIES;
        enum pending_result result = try_once(
            (struct collector){symbolizer, names, chains}, is_late ? 1 : effort,
            time_limit_of(deadline - clock_now(), is_late ? deadline : deadline - LAST_TRIES),
            true);
        if (result == PENDING_READ || result == PENDING_UNREADABLE || clock_now() >= deadline)
            return result;
        if (result == PENDING_IN_PAUSE || chains->answer.backlog == UINT64_MAX) {
            nanosleep(&(struct timespec){.tv_nsec = PAUSE_POLL}, NULL);
            continue;
        }
        /* Once tries get no further in the old objects, only a shorter one fits between GCs. */
        if (chains->answer.backlog >= backlog && effort > 1)
            effort /= 4;
        backlog = chains->answer.backlog;
    }
}
