#include "runtimes/coreclr/async/type_facts.h"

#include "formats/assembly/awaits.h"
#include "formats/assembly/members.h"
#include "formats/assembly/spelling.h"
#include "runtimes/coreclr/clr_fields.h"

#define TASKS "System.Threading.Tasks."
#define TASK_NEXT "m_continuationObject"
#define PROMISE_NEXT "<>v__promiseOfValueOrEnd._continuationState"

/* The first rule for a type or its nearest base holds. */
static const struct rule {
    const char *type;
    enum async_kind kind;
    const char *next, *machine;
} rules[] = {
    {TASKS "Task", ASYNC_LINK, TASK_NEXT, NULL},
    {TASKS "AwaitTaskContinuation", ASYNC_LINK, "m_action", NULL},
    {TASKS "ContinueWithTaskContinuation", ASYNC_LINK, "m_task", NULL},
    {"System.Action", ASYNC_LINK, "_target", NULL},
    {"System.Collections.Generic.List`1", ASYNC_LIST, "_items", NULL},
    {SERVICES "AsyncMethodBuilderCore+ContinuationWrapper", ASYNC_LINK, "_continuation", NULL},
    {SERVICES "AsyncTaskMethodBuilder`1+AsyncStateMachineBox`1", ASYNC_BOX, TASK_NEXT,
     "StateMachine"},
    {SERVICES "PoolingAsyncValueTaskMethodBuilder`1+StateMachineBox`1", ASYNC_BOX,
     "_valueTaskSource._continuationState", "StateMachine"},
    {SERVICES "AsyncHelpers+RuntimeAsyncTask`1", ASYNC_RUNTIME_TASK, TASK_NEXT, "m_stateObject"},
    {SERVICES "RuntimeAsyncTaskContinuation", ASYNC_LINK, "RuntimeAsyncTask", NULL},
    {LOCALS "OneElementAsyncLocalValueMap", ASYNC_LOCALS, NULL, NULL},
    {LOCALS "TwoElementAsyncLocalValueMap", ASYNC_LOCALS, NULL, NULL},
    {LOCALS "ThreeElementAsyncLocalValueMap", ASYNC_LOCALS, NULL, NULL},
    {LOCALS "FourElementAsyncLocalValueMap", ASYNC_LOCALS, NULL, NULL},
    {LOCALS "MultiElementAsyncLocalValueMap", ASYNC_LOCALS_ARRAY, "_keyValues", NULL},
    {LOCALS "ManyElementAsyncLocalValueMap", ASYNC_LOCALS_ARRAY, "_entries", NULL},
    {"System.Diagnostics.Activity", ASYNC_ACTIVITY, NULL, NULL},
    {CONNECTION_TYPE, ASYNC_CONNECTION, NULL, NULL},
};

static uint16_t offset_of(const struct clr *clr, uint64_t type, const char *path)
{
    return path ? short_offset(clr_field_offset(clr, type, path)) : 0;
}

static bool is_request_machine(const struct clr *clr, uint64_t type)
{
    SCOPED_BUFFER(name);
    uint32_t token;
    const struct metadata *metadata = clr_type_metadata(clr, type, &token);
    if (metadata)
        members_add_type_name(metadata, token, &name);
    return span_starts_with(buffer_span(&name), CONNECTION_TYPE "+<" REQUEST_LOOP ">");
}

static void read_box(const struct clr *clr, uint64_t box, const struct rule *rule,
                     struct type_facts *facts)
{
    facts->machine = clr_last_argument(clr, box);
    facts->is_as_base = strcmp(rule->next, TASK_NEXT) == 0;
    if (clr_find_field(clr, box, rule->machine).element == ELEMENT_CLASS) {
        facts->type.kind = ASYNC_OBJECT_BOX;
        facts->is_as_base &= !offset_of(clr, facts->machine, PROMISE_NEXT);
        return;
    }
    facts->type.state = offset_of(clr, box, "StateMachine." STATE_FIELD);
    if (is_request_machine(clr, facts->machine))
        facts->type.connection = offset_of(clr, box, "StateMachine.<>4__this");
}

static void apply(const struct clr *clr, uint64_t type, uint64_t base, const struct rule *rule,
                  struct type_facts *facts)
{
    facts->type = (struct async_type){.kind = rule->kind,
                                      .next = offset_of(clr, base, rule->next),
                                      .machine = offset_of(clr, base, rule->machine)};
    facts->is_as_base = rule->kind == ASYNC_LINK && base != type;
    if (rule->kind == ASYNC_BOX)
        read_box(clr, base, rule, facts);
    if ((rule->next && !facts->type.next) || (rule->machine && !facts->type.machine))
        *facts = (struct type_facts){.machine = facts->machine, .lacks_field = true};
}

/* In a debug build, and for an async iterator, the state machine is an object of its own. */
static void read_machine(const struct clr *clr, uint64_t type, struct type_facts *facts)
{
    uint16_t promise = offset_of(clr, type, PROMISE_NEXT);
    uint16_t next = promise ? promise : offset_of(clr, type, "<>t__builder.m_task");
    next = next ? next : offset_of(clr, type, "<>t__builder._builder.m_task"); /* async void */
    if (!next || clr_type_is_struct(clr, type))
        return;
    *facts = (struct type_facts){.type = {.kind = promise ? ASYNC_ITERATOR : ASYNC_MACHINE,
                                          .next = next,
                                          .state = offset_of(clr, type, STATE_FIELD)},
                                 .machine = type,
                                 .is_as_base = !promise};
}

bool type_facts_read(const struct clr *clr, uint64_t type, struct type_facts *facts)
{
    *facts = (struct type_facts){.is_as_base = true};
    uint64_t base = type;
    for (int depth = 0; base && depth < MAX_TYPE_DEPTH; depth++) {
        SCOPED_BUFFER(name);
        uint32_t token;
        const struct metadata *metadata = clr_type_metadata(clr, base, &token);
        if (!metadata)
            return false;
        if (base == type && members_find_field(metadata, token, span_from(STATE_FIELD))) {
            read_machine(clr, type, facts);
            return true;
        }
        members_add_type_name(metadata, token, &name);
        for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
            if (span_is(buffer_span(&name), rule->type)) {
                apply(clr, type, base, rule, facts);
                return true;
            }
        }
        base = clr_type_parent(clr, base);
    }
    return type && !base;
}

bool type_facts_are_likely_wanted(const struct metadata *metadata, uint32_t type)
{
    struct span name = metadata_string(metadata, type, TYPE_NAME);
    return span_ends_with(name, "StateMachineBox`1") || span_is(name, "RuntimeAsyncTask`1");
}
