/* Goes down from the root of a chain to what its innermost method awaits. */
#include "runtimes/coreclr/awaits/reading.h"

#include "base/draw.h"
#include "runtimes/coreclr/async/endpoint.h"

enum {
    WORD = sizeof(uint64_t),
    MAX_HOPS = 2048,
    MAX_FORKS = 8, /* in one chain */
    MAX_CHAINS = 4096,
    MAX_SITES = 16 * 1024,
    MAX_SEARCHED_WORDS = 64,
    FEWEST_BRANCHES = 8,
    READS_PER_BRANCH = 32, /* of the budget, so that a fork takes only a part of it */
    STATE_RUNNING = -1,
    MAX_STATE = 0xffff - AWAITER_WAITING,
};

/* An await in a runtime-async method. The offsets are in its continuations, and 0 until found. */
struct await_site {
    uint64_t code, clock;
    bool is_request_loop;
    bool awaits_callee; /* as was seen: so where it is the innermost, that has ended */
    uint16_t connection, awaiter;
};

struct walk {
    struct await_reading *reading;
    struct raw_chain chain;
    double weight;
    unsigned hops, forks;
    bool is_new;  /* its root was found in this reading */
    bool is_void; /* an idle connection, or an old copy of a chain */
};

/* The outermost make room, since the innermost tell more. */
static void add_word(struct walk *walk, uint64_t address, uint64_t tag)
{
    struct raw_chain *chain = &walk->chain;
    if (chain->word_count == MAX_AWAITERS) {
        memmove(chain->words, chain->words + 1, --chain->word_count * sizeof(chain->words[0]));
        chain->flags |= CHAIN_IS_CUT;
    }
    chain->words[chain->word_count++] = AWAITER_ADDRESS(address) | tag << AWAITER_TAG_SHIFT;
}

/* These return 0, as the next object of a chain that has ended. */
static uint64_t end_in(struct walk *walk, enum wait_kind wait)
{
    walk->chain.wait = wait;
    return 0;
}

static uint64_t end_running(struct walk *walk)
{
    walk->chain.flags |= CHAIN_IS_RUNNING;
    return end_in(walk, WAIT_OTHER);
}

static uint64_t hash_route(struct await_reading *reading, uint64_t endpoint)
{
    SCOPED_BUFFER(units);
    struct object object;
    object_read(reading, endpoint, &object);
    for (int step = 0; step < 2; step++)
        object_read(reading, object_pointer(reading, &object, object.type->route), &object);
    uint64_t length = object_field(reading, &object, object.type->string_length, 4);
    if (!object.type->string_units ||
        (length &&
         !remote_add_bytes(&reading->clr.memory, object.address + object.type->string_units,
                           2 * (length < MAX_ROUTE_UNITS ? length : MAX_ROUTE_UNITS), &units)))
        return 0;
    uint64_t hash = endpoint_route_hash(buffer_span(&units), length);
    id_map_put(&reading->routes, endpoint, hash);
    return hash;
}

static void enter_connection(struct walk *walk, uint64_t address)
{
    struct await_reading *reading = walk->reading;
    struct async_summary *request = &walk->chain.request;
    struct object object;
    if (!object_read(reading, address, &object) || object.type->facts.type.kind != ASYNC_CONNECTION)
        return;
    const struct await_type *type = object.type;
    walk->is_void |= object_field(reading, &object, type->connection.in_flight.offset, 1) <
                     type->connection.in_flight.value;
    if (walk->is_void)
        return;
    walk->chain.flags |= CHAIN_IS_REQUEST;
    if (object_field(reading, &object, type->connection.is_upgraded, 1))
        walk->chain.flags |= CHAIN_IS_UPGRADED;
    walk->chain.connection_type = object.handle;
    request->http_method = (uint8_t)object_field(reading, &object, type->connection.method, 1);
    request->endpoint = object_pointer(reading, &object, type->connection.endpoint);
    request->route_hash = id_map_get(&reading->routes, request->endpoint);
    if (request->endpoint && !request->route_hash)
        request->route_hash = hash_route(reading, request->endpoint);
}

/* A method clears its awaiter when it goes on, so at most one is set. */
static uint64_t leave_machine(struct walk *walk, const struct object *object)
{
    struct await_reading *reading = walk->reading;
    const struct await_type *type = object->type;
    if (!type->facts.type.state) { /* not of C# */
        add_word(walk, object->handle, AWAITER_RUNNING);
        return end_in(walk, WAIT_OTHER);
    }
    int32_t state = (int32_t)object_field(reading, object, type->facts.type.state, 4);
    if (state < STATE_RUNNING) /* it has ended, or has yielded an item */
        return end_in(walk, WAIT_RUNNABLE);
    bool is_waiting = state >= 0 && state <= MAX_STATE;
    add_word(walk, object->handle, is_waiting ? AWAITER_WAITING + state : AWAITER_RUNNING);
    if (type->facts.type.connection)
        enter_connection(walk, object_pointer(reading, object, type->facts.type.connection));
    if (!is_waiting)
        return end_running(walk);
    for (size_t i = 0; i < MAX_AWAITER_FIELDS && type->awaiters[i]; i++) {
        uint64_t awaited = object_pointer(reading, object, type->awaiters[i]);
        if (awaited)
            return awaited;
    }
    return end_in(walk, type->yields ? WAIT_RUNNABLE : WAIT_OTHER);
}

/* After a GC, other code may have its place. */
static struct await_site *site_of(struct await_reading *reading, uint64_t resume_info)
{
    struct census *census = reading->census;
    struct await_site *site = id_map_get_pointer(&census->sites, resume_info);
    if (site && site->clock == census->scan.clock)
        return site;
    if (!reading_may_go_on(reading) ||
        (!site && (census->sites.count >= MAX_SITES ||
                   !(site = id_map_put_new(&census->sites, resume_info, sizeof(*site))))))
        return NULL;
    uint64_t code = clr_pointer(&reading->clr, resume_info + reading->clr.layout.resumed_code);
    if (code != site->code)
        *site = (struct await_site){.code = code};
    if (!code ||
        reading->request->identify(reading->request->context, code, &site->is_request_loop))
        site->clock = census->scan.clock;
    return site;
}

/* `task` is that of the method which has the local. */
typedef bool local_test(struct await_reading *reading, const struct object *local, uint64_t task);

static bool is_connection(struct await_reading *reading, const struct object *local, uint64_t task)
{
    (void)reading, (void)task;
    return local->type->facts.type.kind == ASYNC_CONNECTION;
}

/* An awaiter that the runtime does not know gets a delegate, with which to resume the task. */
static bool is_awaited(struct await_reading *reading, const struct object *local, uint64_t task)
{
    struct object caller;
    return local->type->is_boxed_awaiter ||
           (local->type->task_flags && tops_find_caller(reading, local, &caller) &&
            caller.address == task);
}

/* A continuation's fields have no names. Returns the one that refers to such an object; or 0. */
static uint64_t find_local(struct await_reading *reading, const struct object *task,
                           const struct object *continuation, local_test *is_it, uint16_t *offset)
{
    if (*offset)
        return object_pointer(reading, continuation, *offset);
    uint64_t size =
        clr_uint(&reading->clr, continuation->handle + reading->clr.layout.type.base_size, 4);
    for (uint32_t at = task->type->continuation.data;
         at + 2 * WORD <= size && at < MAX_SEARCHED_WORDS * WORD && reading_may_go_on(reading);
         at += WORD) {
        struct object local;
        if (object_read(reading, object_pointer(reading, continuation, at), &local) &&
            is_it(reading, &local, task->address)) {
            *offset = (uint16_t)at;
            return local.address;
        }
    }
    return 0;
}

/* Its list starts at the innermost method, or at what stands for the task that this awaits. */
static uint64_t leave_runtime_task(struct walk *walk, const struct object *task)
{
    struct await_reading *reading = walk->reading;
    const struct await_type *type = task->type;
    uint64_t codes[MAX_AWAITERS + 1], awaited = 0;
    uint64_t first = object_pointer(reading, task, type->facts.type.machine), next = first;
    size_t count = 0;
    enum wait_kind wait = WAIT_OTHER;
    for (struct object continuation; next && walk->hops++ < MAX_HOPS;
         next = object_pointer(reading, &continuation, type->continuation.next)) {
        object_read(reading, next, &continuation);
        struct await_site *site = site_of(
            reading, object_pointer(reading, &continuation, type->continuation.resume_info));
        walk->is_void |= continuation.type->inner && continuation.type->facts.type.next &&
                         object_pointer(reading, &continuation,
                                        continuation.type->facts.type.next) != task->address;
        if (!site)
            break;
        site->awaits_callee |= next != first;
        if (next == first && site->awaits_callee)
            wait = WAIT_RUNNABLE;
        else if (next == first)
            awaited = site->code
                          ? find_local(reading, task, &continuation, is_awaited, &site->awaiter)
                          : object_pointer(reading, &continuation, continuation.type->inner);
        if (site->is_request_loop)
            enter_connection(
                walk, find_local(reading, task, &continuation, is_connection, &site->connection));
        if (site->code && count < COUNT_OF(codes))
            codes[count++] = site->code;
    }
    if (next) {
        walk->chain.word_count = 0;
        walk->chain.flags |= CHAIN_IS_CUT;
    }
    while (count > 0)
        add_word(walk, codes[--count], AWAITER_CODE);
    return !first ? end_running(walk) : awaited ? awaited : end_in(walk, wait);
}

/* Returns the next object, or 0. */
static uint64_t leave(struct walk *walk, const struct object *object, enum task_state state)
{
    struct await_reading *reading = walk->reading;
    const struct await_type *type = object->type;
    enum async_kind kind = type->facts.type.kind;
    if (state == TASK_COMPLETED || state == TASK_QUEUED)
        return end_in(walk, WAIT_RUNNABLE);
    if (kind == ASYNC_BOX || kind == ASYNC_MACHINE || kind == ASYNC_ITERATOR)
        return leave_machine(walk, object);
    if (kind == ASYNC_RUNTIME_TASK)
        return leave_runtime_task(walk, object);
    uint64_t inner = object_pointer(
        reading, object, kind == ASYNC_OBJECT_BOX ? type->facts.type.machine : type->inner);
    if (inner)
        return inner;
    if (type->is_idle ||
        (type->accepting.offset &&
         object_field(reading, object, type->accepting.offset, 1) == type->accepting.value) ||
        (type->timer && !object_pointer(reading, object, type->timer)))
        walk->chain.flags |= CHAIN_AWAITS_WORK;
    else if (type->resumes && walk->is_new)
        sockets_remember(reading, object);
    return end_in(walk, type->wait);
}

static uint32_t count_chain(struct walk *walk)
{
    struct await_reading *reading = walk->reading;
    struct census *census = reading->census;
    struct span bytes =
        span_head(SPAN_OF(walk->chain),
                  offsetof(struct raw_chain, words) + walk->chain.word_count * sizeof(uint64_t));
    if (census->counts.count == MAX_CHAINS && !intern_find(&census->chains, bytes)) {
        reading->request->query->is_thin = true;
        return 0;
    }
    uint32_t id = VECTOR_RESERVE(&census->counts, 1) ? intern_add(&census->chains, bytes) : 0;
    reading->is_out_of_memory |= !id;
    if (id > census->counts.count)
        census->counts.items[census->counts.count++] = (struct chain_count){0};
    if (id) {
        census->counts.items[id - 1].unsure += walk->weight;
        census->counts.items[id - 1].walks++;
    }
    return id;
}

static uint32_t go_down(struct walk *walk, struct object object);

/*
 * Nothing leads from a task such as WhenAll's to the methods that it awaits, but they are tops.
 * A request's time is shared among them. Other work counts for each. False if none is known.
 */
static bool fork_at(struct walk *walk, uint64_t joint) // NOLINT(misc-no-recursion): MAX_FORKS
{
    struct await_reading *reading = walk->reading;
    struct pending_query *query = reading->request->query;
    struct chain_top *tops = reading->census->tops.items;
    uint32_t first = (uint32_t)id_map_get(&reading->joints, joint);
    struct draw draw = {0};
    VECTOR(struct branch {
        uint64_t address;
        double weight;
    }) branches = {0};
    double total = 0;
    if (!first || walk->forks == MAX_FORKS)
        return false;
    for (uint32_t id = first; id; id = tops[id - 1].next_sibling)
        draw_add(&draw, 0, 1);
    draw_plan(&draw, FEWEST_BRANCHES + (walk->forks ? 0 : query->chain_reads / READS_PER_BRANCH));
    for (uint32_t id = first; id && reading_may_go_on(reading); id = tops[id - 1].next_sibling) {
        struct chain_top *top = &tops[id - 1];
        struct object object;
        double weight = draw_next(&draw, 0);
        query->is_sampled |= weight != 1;
        weight *= top->weight;
        if (weight > 0 && tops_refresh(reading, top, &object) && top->joint == joint) {
            reading->is_out_of_memory |=
                !VECTOR_PUSH(&branches, (struct branch){top->address, weight});
            total += weight;
        }
    }
    bool is_shared = (walk->chain.flags & CHAIN_IS_REQUEST) && !query->counts_branches;
    VECTOR_FOR_EACH (branch, &branches) {
        struct walk own = *walk;
        struct object object;
        own.forks++;
        own.weight *= branch->weight / (is_shared ? total : 1);
        if (!reading_may_go_on(reading))
            break;
        object_read(reading, branch->address, &object);
        go_down(&own, object);
    }
    VECTOR_FREE(&branches);
    return total > 0;
}

/* An old copy of a method refers to where things were. A pending task knows what awaits it. */
static bool is_stale_link(struct await_reading *reading, const struct object *awaited,
                          enum task_state state)
{
    if (!awaited->type->is_type)
        return heap_scan_holds(&reading->census->scan, awaited->address);
    return state != TASK_NONE && state != TASK_COMPLETED &&
           !object_pointer(reading, awaited, awaited->type->facts.type.next);
}

static uint32_t go_down(struct walk *walk, struct object object) // NOLINT(misc-no-recursion)
{
    for (uint64_t next = object.address; next && walk->hops++ < MAX_HOPS;) {
        bool is_top = next == object.address;
        if (!is_top)
            object_read(walk->reading, next, &object);
        enum task_state state = object_task_state(walk->reading, &object);
        if (!is_top && is_stale_link(walk->reading, &object, state))
            return 0;
        if (state != TASK_NONE && state != TASK_COMPLETED && fork_at(walk, object.address))
            return 0;
        next = leave(walk, &object, state);
        if (walk->is_void)
            return 0;
    }
    return count_chain(walk);
}

uint32_t walk_down(struct await_reading *reading, const struct object *root, double weight,
                   bool is_new)
{
    struct walk walk = {.reading = reading, .weight = weight, .is_new = is_new};
    return go_down(&walk, *root);
}
