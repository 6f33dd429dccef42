#include "runtimes/coreclr/awaits/await_types.h"

#include "formats/assembly/members.h"
#include "runtimes/coreclr/async/endpoint.h"
#include "runtimes/coreclr/clr_fields.h"
#include "runtimes/coreclr/clr_heap.h"

#include <stdio.h>

#define TASKS "System.Threading.Tasks."
#define CHANNELS "System.Threading.Channels."
#define SOCKETS "System.Net.Sockets."
#define KESTREL_HTTP "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http."

enum {
    WORD = sizeof(uint64_t),
    MAX_TYPES = 16 * 1024,
    MAX_ANSWERS = 64 * 1024,
    DEEPEST_ASYNC_TASK = 3, /* in bases up to Task */
    MAX_ENUM_VALUES = 16,
    ANSWER_WANTED = 1,
    ANSWER_OTHER, /* plus its raw_item_size */
};

/* The first rule for a type or its nearest base holds. A name may go on, with "`1" or the like. */
static const struct rule {
    const char *type;
    enum wait_kind wait;
    bool is_idle;
    const char *inner, *timer;
} rules[] = {
    {"System.Threading.SemaphoreSlim+TaskNode", .wait = WAIT_SEMAPHORE},
    {TASKS "Task+DelayPromise", WAIT_SLEEP, .timer = "_timer"},
    {"System.Threading.PeriodicTimer+State", WAIT_SLEEP, .is_idle = true},
    {TASKS "Task+CancellationPromise", WAIT_TASK, .inner = "_task"},
    {TASKS "ValueTask+ValueTaskSourceAsTask", WAIT_TASK, .inner = "_source"},
    {TASKS "ValueTask`1+ValueTaskSourceAsTask", WAIT_TASK, .inner = "_source"},
    {SERVICES "RuntimeAsyncTaskContinuation", WAIT_TASK, .inner = "Task"},
    {SERVICES "AsyncHelpers+ValueTaskSourceContinuation", WAIT_TASK, .inner = "Source"},
    {CHANNELS "VoidAsyncOperationWithData", .wait = WAIT_TASK},
    {CHANNELS "BlockedWriteAsyncOperation", .wait = WAIT_TASK},
    {CHANNELS "WaitingWriteAsyncOperation", .wait = WAIT_TASK},
    {CHANNELS "AsyncOperation", WAIT_TASK, .is_idle = true},
    {SOCKETS, .wait = WAIT_IO},
    {"System.IO.", .wait = WAIT_IO},
    {"Microsoft.Win32.SafeHandles.SafeFileHandle+", .wait = WAIT_IO},
    {"System.Threading.RateLimiting.", .wait = WAIT_SEMAPHORE},
    {TASKS "Task", .wait = WAIT_TASK},
};

void await_types_free(struct await_types *types)
{
    id_map_free_pointers(&types->known);
    id_map_free(&types->answers);
    types->has_collectible = false;
}

void await_types_trim(struct await_types *types, bool has_collected)
{
    if (types->known.count >= MAX_TYPES || types->answers.count >= MAX_ANSWERS) {
        await_types_free(types);
    } else if (has_collected && types->has_collectible) {
        VECTOR(uint64_t) handles = {0};
        size_t position = 0;
        for (struct id_entry entry; (entry = id_map_next_entry(&types->known, &position)).value;)
            if (((const struct await_type *)(uintptr_t)entry.value)->may_change &&
                !VECTOR_PUSH(&handles, entry.key))
                break;
        VECTOR_FOR_EACH (handle, &handles) {
            free(id_map_get_pointer(&types->known, *handle));
            id_map_remove(&types->known, *handle);
            id_map_remove(&types->answers, *handle);
        }
        types->has_collectible = handles.count;
        VECTOR_FREE(&handles);
    }
}

static uint16_t offset_of(const struct clr *clr, uint64_t type, const char *path)
{
    return path ? short_offset(clr_field_offset(clr, type, path)) : 0;
}

static bool add_name(const struct clr *clr, uint64_t type, struct buffer *name)
{
    uint32_t token;
    const struct metadata *metadata = clr_type_metadata(clr, type, &token);
    if (metadata)
        members_add_type_name(metadata, token, name);
    return metadata;
}

static void apply_rules(const struct clr *clr, uint64_t handle, struct await_type *type)
{
    for (int depth = 0; handle && depth < MAX_TYPE_DEPTH; depth++) {
        SCOPED_BUFFER(name);
        add_name(clr, handle, &name);
        for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
            if (span_starts_with(buffer_span(&name), rule->type)) {
                type->wait = rule->wait;
                type->is_idle = rule->is_idle;
                type->inner = offset_of(clr, handle, rule->inner);
                type->timer = offset_of(clr, handle, rule->timer);
                return;
            }
        }
        handle = clr_type_parent(clr, handle);
    }
}

/* An awaiter's references come first. Task.Yield's is the only common one that has none. */
static void read_awaiters(const struct clr *clr, uint64_t handle, const char *prefix,
                          struct await_type *type)
{
    uint32_t machine;
    const struct metadata *metadata = clr_type_metadata(clr, type->facts.machine, &machine);
    for (int number = 1, count = 0; metadata && number <= MAX_AWAITER_FIELDS; number++) {
        char path[64];
        snprintf(path, sizeof(path), "%s<>u__%d", prefix, number);
        uint16_t offset = offset_of(clr, handle, path);
        uint32_t field = members_find_field(metadata, machine, span_from(path + strlen(prefix)));
        if (!offset || !field)
            return;
        SCOPED_BUFFER(name);
        struct cursor signature = cursor_at(metadata_blob(metadata, field, FIELD_SIGNATURE), 2);
        uint32_t coded = cursor_compressed(&signature);
        members_add_type_name(
            metadata, TOKEN(coded % 4 ? TABLE_TYPE_REF : TABLE_TYPE_DEF, TOKEN_ROW(coded >> 2)),
            &name);
        if (span_is(buffer_span(&name), SERVICES "YieldAwaitable+YieldAwaiter"))
            type->yields = true;
        else if (offset % WORD == 0)
            type->awaiters[count++] = offset;
    }
}

/* The enum is in the module of the field's owner. */
static struct enum_field find_enum_field(const struct clr *clr, uint64_t owner, const char *field,
                                         const char *enum_type, const char *member)
{
    uint32_t token;
    const struct metadata *metadata = clr_type_metadata(clr, owner, &token);
    token = metadata ? members_find_type(metadata, span_from(enum_type)) : 0;
    for (uint8_t value = 0; token && value < MAX_ENUM_VALUES; value++)
        if (span_is(members_enum_name(metadata, token, value), member))
            return (struct enum_field){offset_of(clr, owner, field), value};
    return (struct enum_field){0};
}

static void read_connection(const struct clr *clr, uint64_t handle, struct await_type *type)
{
    uint64_t base = clr_find_base(clr, handle, KESTREL_HTTP "Http1Connection");
    type->connection.endpoint = offset_of(clr, handle, "_endpoint");
    type->connection.method = offset_of(clr, handle, PROPERTY("Method"));
    type->connection.is_upgraded = offset_of(clr, handle, PROPERTY("IsUpgraded"));
    type->connection.in_flight =
        find_enum_field(clr, base, "_requestProcessingStatus",
                        KESTREL_HTTP "RequestProcessingStatus", "AppStarted");
    type->facts.lacks_field |= base && !type->connection.in_flight.offset;
}

static void read_continuation(const struct clr *clr, uint64_t task, struct await_type *type)
{
    uint64_t base = clr_find_type(clr, clr_core_module(clr, task), SERVICES "Continuation");
    type->continuation.next = offset_of(clr, base, "Next");
    type->continuation.resume_info = offset_of(clr, base, "ResumeInfo");
    type->continuation.data =
        (uint16_t)(clr_uint(clr, base + clr->layout.type.base_size, 4) - WORD);
    type->facts.lacks_field |=
        !type->continuation.next || !type->continuation.resume_info || !clr->layout.resumed_code;
}

/* MVC awaits an action through an awaiter that is an object. */
static void read_other(const struct clr *clr, uint64_t handle, struct await_type *type)
{
    SCOPED_BUFFER(name);
    add_name(clr, handle, &name);
    struct span text = span_without_suffix(buffer_span(&name), "`1");
    if (span_starts_with(text, SERVICES) && span_ends_with(text, "TaskAwaiter")) {
        type->is_boxed_awaiter = true;
        type->inner = WORD;
    } else if (span_is(text, "Microsoft.AspNetCore.Routing.RouteEndpoint")) {
        type->route = offset_of(clr, handle, PROPERTY("RoutePattern"));
    } else if (span_is(text, "Microsoft.AspNetCore.Routing.Patterns.RoutePattern")) {
        type->route = offset_of(clr, handle, PROPERTY("RawText"));
    } else if (span_is(text, "System.String")) {
        type->string_length = offset_of(clr, handle, "_stringLength");
        type->string_units = offset_of(clr, handle, "_firstChar");
    } else if (span_is(text, SOCKETS "Socket+AwaitableSocketAsyncEventArgs")) {
        type->wait = WAIT_IO;
        type->accepting = find_enum_field(clr, handle, "_completedOperation",
                                          SOCKETS "SocketAsyncOperation", "Accept");
        type->resumes = offset_of(clr, handle, "_mrvtsc._continuationState");
    } else {
        apply_rules(clr, handle, type);
    }
}

static bool is_task(struct await_types *types, const struct clr *clr, uint64_t handle, int depth)
{
    if (!types->core_module && clr_find_definition(clr, handle, &(struct clr_definition){0}))
        types->core_module = clr_core_module(clr, handle);
    const struct metadata *metadata = types->core_module && !types->task_token
                                          ? clr->find_metadata(clr->context, types->core_module, 0)
                                          : NULL;
    if (metadata)
        types->task_token = members_find_type(metadata, span_from(TASKS "Task"));
    if (!types->task && types->task_token)
        types->task = clr_type_by_token(clr, types->core_module, types->task_token);
    for (; types->task && handle && handle != types->task && depth > 0; depth--)
        handle = clr_type_parent(clr, handle);
    return handle && handle == types->task;
}

static bool read_type(struct await_types *types, const struct clr *clr, uint64_t handle,
                      struct await_type *type)
{
    if (!type_facts_read(clr, handle, &type->facts))
        return false;
    type->is_type = true;
    type->may_change = clr_type_is_collectible(clr, handle);
    if (is_task(types, clr, handle, MAX_TYPE_DEPTH))
        type->task_flags = offset_of(clr, types->task, "m_stateFlags");
    enum async_kind kind = type->facts.type.kind;
    if (kind == ASYNC_BOX)
        read_awaiters(clr, handle, "StateMachine.", type);
    else if (kind == ASYNC_MACHINE || kind == ASYNC_ITERATOR)
        read_awaiters(clr, handle, "", type);
    else if (kind == ASYNC_CONNECTION)
        read_connection(clr, handle, type);
    else if (kind == ASYNC_RUNTIME_TASK)
        read_continuation(clr, handle, type);
    else
        read_other(clr, handle, type);
    return true;
}

const struct await_type *await_types_get(struct await_types *types, const struct clr *clr,
                                         uint64_t handle)
{
    static const struct await_type none;
    struct await_type *known = id_map_get_pointer(&types->known, handle), type = {0};
    if (known || !handle || handle % WORD || types->known.count >= MAX_TYPES)
        return known ? known : &none;
    if (!read_type(types, clr, handle, &type))
        type = none;
    if (!(known = id_map_put_new(&types->known, handle, sizeof(*known))))
        return &none;
    *known = type;
    types->has_collectible |= type.may_change;
    return known;
}

static uint64_t find_answer(struct await_types *types, const struct clr *clr, uint64_t word)
{
    if (!is_task(types, clr, word, DEEPEST_ASYNC_TASK))
        return ANSWER_OTHER + clr_raw_item_size(clr, word);
    enum async_kind kind = await_types_get(types, clr, word)->facts.type.kind;
    return kind == ASYNC_BOX || kind == ASYNC_OBJECT_BOX || kind == ASYNC_RUNTIME_TASK
               ? ANSWER_WANTED
               : ANSWER_OTHER;
}

struct word_meaning await_types_classify(struct await_types *types, const struct clr *clr,
                                         uint64_t word)
{
    uint64_t answer = id_map_get(&types->answers, word);
    if (!answer) {
        answer = find_answer(types, clr, word);
        if (types->answers.count < MAX_ANSWERS)
            id_map_put(&types->answers, word, answer);
    }
    return answer == ANSWER_WANTED
               ? (struct word_meaning){.is_wanted = true}
               : (struct word_meaning){.raw_item_size = (uint16_t)(answer - ANSWER_OTHER)};
}
