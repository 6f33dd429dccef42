#include "model/event_table.h"

#include <string.h>

#define EVENT_BIT(id, ...) | 1 << EVENT_##id
_Static_assert((0 EVENT_TABLE(EVENT_BIT)) == ALL_EVENTS, "each event needs a row in EVENT_TABLE");

#define TYPE_BIT(id, event, ...) | 1 << EVENT_##event
_Static_assert((LABELLING_EVENTS SAMPLE_TYPE_TABLE(TYPE_BIT)) == ALL_EVENTS,
               "each event needs a sample type");

const struct sample_type sample_types[VALUE_COUNT] = {
#define X(id, its_event, its_name, its_unit, ...)                                                  \
    {.event = EVENT_##its_event, .name = its_name, .unit = its_unit, __VA_ARGS__},
    SAMPLE_TYPE_TABLE(X)
#undef X
};

const struct event_info event_table[EVENT_COUNT] = {
#define X(id, its_name, source, ...) [EVENT_##id] = {.name = #its_name, __VA_ARGS__},
    EVENT_TABLE(X)
#undef X
};

const struct sample_type *sample_type_named(const char *name)
{
    for (const struct sample_type *type = sample_types; type < sample_types + VALUE_COUNT; type++)
        if (strcmp(type->name, name) == 0)
            return type;
    return NULL;
}

bool sample_type_is_level(const char *name)
{
    const struct sample_type *type = sample_type_named(name);
    return type ? events_include(LEVEL_EVENTS, type->event)
                : strcmp(name, "heap_objects") == 0 || strcmp(name, "heap_space") == 0;
}

const char *const event_names[EVENT_COUNT] = {
#define X(id, name, ...) [EVENT_##id] = #name,
    EVENT_TABLE(X)
#undef X
};
