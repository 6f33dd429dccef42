#include "runtimes/coreclr/async/process_facts.h"

#include "formats/assembly/members.h"
#include "runtimes/coreclr/async/type_facts.h"
#include "runtimes/coreclr/clr_fields.h"

#include <ctype.h>

static const char *const assemblies[LIBRARY_COUNT] = {
    [LIBRARY_CORE] = "System.Private.CoreLib",
    [LIBRARY_SERVER] = "Microsoft.AspNetCore.Server.Kestrel.Core",
    [LIBRARY_ROUTING] = "Microsoft.AspNetCore.Routing",
    [LIBRARY_DIAGNOSTICS] = "System.Diagnostics.DiagnosticSource",
};

enum {
    STRING,
    CONTINUATION,
    DISPATCHER,
    CONNECTION,
    ENDPOINT,
    PATTERN,
    TASK,
    THREAD = TASK + 6, /* the first of those that only trace ids need */
    CONTEXT,
    ACTIVITY,
};

static const struct {
    enum library library;
    const char *name;
} wanted[] = {
    [STRING] = {LIBRARY_CORE, "System.String"},
    [CONTINUATION] = {LIBRARY_CORE, SERVICES "Continuation"},
    [DISPATCHER] = {LIBRARY_CORE, SERVICES "AsyncDispatcherInfo"},
    [CONNECTION] = {LIBRARY_SERVER, CONNECTION_TYPE},
    [ENDPOINT] = {LIBRARY_ROUTING, "Microsoft.AspNetCore.Routing.RouteEndpoint"},
    [PATTERN] = {LIBRARY_ROUTING, "Microsoft.AspNetCore.Routing.Patterns.RoutePattern"},
    [TASK] = {LIBRARY_CORE, "System.Threading.Tasks.Task"},
    {LIBRARY_CORE, "System.Action"},
    {LIBRARY_CORE, "System.Threading.Tasks.AwaitTaskContinuation"},
    {LIBRARY_CORE, SERVICES "RuntimeAsyncTaskContinuation"},
    {LIBRARY_CORE, SERVICES "AsyncHelpers+RuntimeAsyncTask`1"},
    {LIBRARY_CORE, "System.Collections.Generic.List`1"},
    [THREAD] = {LIBRARY_CORE, "System.Threading.Thread"},
    [CONTEXT] = {LIBRARY_CORE, "System.Threading.ExecutionContext"},
    [ACTIVITY] = {LIBRARY_DIAGNOSTICS, "System.Diagnostics.Activity"},
    {LIBRARY_CORE, LOCALS "OneElementAsyncLocalValueMap"},
    {LIBRARY_CORE, LOCALS "TwoElementAsyncLocalValueMap"},
    {LIBRARY_CORE, LOCALS "ThreeElementAsyncLocalValueMap"},
    {LIBRARY_CORE, LOCALS "FourElementAsyncLocalValueMap"},
    {LIBRARY_CORE, LOCALS "MultiElementAsyncLocalValueMap"},
    {LIBRARY_CORE, LOCALS "ManyElementAsyncLocalValueMap"},
};

_Static_assert(COUNT_OF(wanted) <= MAX_LIBRARY_TYPES, "each has a place");

/* A single-file application has them all in its own file. */
bool process_facts_want_file(const struct process_facts *facts, struct span name)
{
    for (enum library library = 0; library < LIBRARY_COUNT; library++)
        if (!facts->modules[library] &&
            (span_ends_with(name, ".dll")
                 ? span_is(span_without_suffix(name, ".dll"), assemblies[library])
                 : !span_contains(name, ".so")))
            return true;
    return false;
}

void process_facts_offer_module(struct process_facts *facts, uint64_t module,
                                const struct metadata *metadata)
{
    for (enum library library = 0; metadata && library < LIBRARY_COUNT; library++)
        if (!facts->modules[library] &&
            span_is(metadata_assembly_name(metadata), assemblies[library]))
            facts->modules[library] = module;
}

struct reading {
    struct process_facts *facts;
    const struct clr *clr;
};

/* 0 until the type is loaded. */
static uint16_t offset_in(struct reading reading, size_t index, const char *name)
{
    uint64_t type = reading.facts->types[index].handle;
    uint16_t offset = type ? short_offset(clr_field_offset(reading.clr, type, name)) : 0;
    if (type && !offset && !reading.facts->problem)
        reading.facts->problem = wanted[index].name;
    return offset;
}

static struct async_path path_of(bool is_known, const uint32_t *offsets, uint32_t count)
{
    struct async_path path = {.count = (uint16_t)count};
    for (size_t i = 0; i < count; i++) {
        path.offsets[i] = (uint16_t)offsets[i];
        is_known &= offsets[i] <= UINT16_MAX;
    }
    return is_known ? path : (struct async_path){0};
}

static void read_request(struct reading reading, struct async_process *process)
{
    uint32_t route[] = {offset_in(reading, ENDPOINT, "<RoutePattern>k__BackingField"),
                        offset_in(reading, PATTERN, "<RawText>k__BackingField")};
    process->string_length = offset_in(reading, STRING, "_stringLength");
    process->string_units = offset_in(reading, STRING, "_firstChar");
    process->endpoint = offset_in(reading, CONNECTION, "_endpoint");
    process->http_method = offset_in(reading, CONNECTION, "<Method>k__BackingField");
    process->endpoint_type = reading.facts->types[ENDPOINT].handle;
    process->route = path_of(route[0] && route[1] && process->string_length &&
                                 process->string_units && process->endpoint && process->http_method,
                             route, COUNT_OF(route));
}

static void read_ids(struct reading reading, struct async_process *process)
{
    uint32_t locals[] = {reading.clr->layout.thread.object_handle, 0,
                         offset_in(reading, THREAD, "_executionContext"),
                         offset_in(reading, CONTEXT, "m_localValues")};
    process->trace_id = offset_in(reading, ACTIVITY, "_traceId");
    process->span_id = offset_in(reading, ACTIVITY, "_spanId");
    process->locals =
        path_of(locals[0] && locals[2] && locals[3] && process->trace_id && process->span_id,
                locals, COUNT_OF(locals));
}

static void read_dispatcher(struct reading reading, struct async_process *process)
{
    const struct clr *clr = reading.clr;
    uint64_t continuation = reading.facts->types[CONTINUATION].handle;
    if (!reading.facts->types[DISPATCHER].handle)
        return;
    struct clr_thread_path current =
        clr_thread_static(clr, reading.facts->types[DISPATCHER].handle, "t_current");
    /* It is a struct, so that its fields follow no type. */
    uint16_t next = offset_in(reading, DISPATCHER, "NextContinuation");
    uint16_t task = offset_in(reading, DISPATCHER, "CurrentTask");
    uint32_t code[] = {offset_in(reading, CONTINUATION, "ResumeInfo"), clr->layout.resumed_code};
    process->dispatcher_next = (uint16_t)(next - sizeof(uint64_t));
    process->dispatcher_task = (uint16_t)(task - sizeof(uint64_t));
    process->continuation_next = offset_in(reading, CONTINUATION, "Next");
    process->continuation_data =
        (uint16_t)(clr_uint(clr, continuation + clr->layout.type.base_size, 4) - sizeof(uint64_t));
    process->continuation_code = path_of(true, code, COUNT_OF(code));
    process->dispatcher = path_of(next && task && code[0] && code[1] && process->continuation_next,
                                  current.offsets, current.count);
}

static bool find_new_type(struct process_facts *facts, const struct clr *clr, size_t index)
{
    struct library_type *type = &facts->types[index];
    uint64_t module = facts->modules[wanted[index].library];
    const struct metadata *metadata =
        module && !type->was_sought ? clr->find_metadata(clr->context, module, 0) : NULL;
    if (metadata) {
        type->token = members_find_type(metadata, span_from(wanted[index].name));
        type->was_sought = true;
    }
    return type->token && !type->handle &&
           (type->handle = clr_type_by_token(clr, module, type->token));
}

bool process_facts_update(struct process_facts *facts, const struct clr *clr,
                          void (*teach)(void *context, uint64_t type), void *context)
{
    struct async_process *process = &facts->process;
    struct reading reading = {facts, clr};
    bool is_new = false;
    for (size_t i = 0; i < (facts->reads_ids ? COUNT_OF(wanted) : THREAD); i++) {
        if (find_new_type(facts, clr, i)) {
            teach(context, facts->types[i].handle);
            is_new = true;
        }
    }
    /* A thread static gets its place only when it is first used. */
    if (!process->dispatcher.count) {
        read_dispatcher(reading, process);
        is_new |= process->dispatcher.count;
    }
    if (!is_new)
        return false;
    const struct clr_layout *at = &clr->layout;
    process->type_size = (uint16_t)at->type.base_size;
    process->type_parent = (uint16_t)at->type.parent;
    process->type_class = (uint16_t)at->type.class;
    process->class_type = (uint16_t)at->class_type;
    process->type_row = at->has_module_override ? 0 : (uint16_t)(at->type.flags2 + 1);
    process->type_module = (uint16_t)at->type.module;
    process->thread_id = (uint16_t)at->thread.id;
    read_request(reading, process);
    read_ids(reading, process);
    return true;
}

void process_facts_add_http_method(const struct process_facts *facts, const struct clr *clr,
                                   uint8_t method, struct buffer *out)
{
    uint64_t module = facts->modules[LIBRARY_SERVER];
    const struct metadata *metadata = module ? clr->find_metadata(clr->context, module, 0) : NULL;
    struct span type =
        span_from("Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Http.HttpMethod");
    struct span name = metadata
                           ? members_enum_name(metadata, members_find_type(metadata, type), method)
                           : span_from("");
    /* A client can make up any other name. OpenTelemetry spells those so. */
    if (span_is(name, "Custom") || span_is(name, "None"))
        name = span_from("_other");
    for (struct cursor letters = cursor_over(name); cursor_left(&letters);)
        buffer_add_byte(out, toupper(cursor_u8(&letters)));
}
