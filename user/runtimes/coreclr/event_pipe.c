/*
 * One long function adds each event of the runtime's provider, by its id and version, and keeps the
 * event in a variable. Besides a small test, only the event's writer reads that variable.
 */
#include "runtimes/coreclr/event_pipe.h"

#include "formats/machine_code/arguments.h"
#include "formats/machine_code/references.h"

enum {
    SMALLEST_PROVIDER = 2048, /* bytes of the function that adds the events */
    SMALLEST_WRITER = 65,
    LARGEST_WRITER = 1536, /* a larger function has had it inlined, and has other arguments */
    ARGUMENT_ID = 1,
    ARGUMENT_VERSION = 3,
};

struct events {
    uint64_t variables[TRACEPOINT_COUNT];
    bool has_twins; /* it adds another provider's events too, whose ids are the same */
};

static void note_event(const struct stored_call *call, void *context)
{
    struct events *events = context;
    for (int i = 0; i < TRACEPOINT_COUNT; i++) {
        if (call->arguments[ARGUMENT_ID] != tracepoint_events[i].id ||
            call->arguments[ARGUMENT_VERSION] != tracepoint_events[i].version)
            continue;
        events->has_twins |= events->variables[i] != 0;
        events->variables[i] = call->variable;
    }
}

/* No other provider has events with all of these ids. */
static bool are_the_runtimes(const struct events *events)
{
    return events->variables[TRACEPOINT_GC_TRIGGERED] && events->variables[TRACEPOINT_GC_START] &&
           events->variables[TRACEPOINT_EXCEPTION] && !events->has_twins;
}

struct search {
    struct events events;
    unsigned used; /* by the function being read: a bit for each event */
};

static void note_use(uint64_t target, enum reference_kind kind, void *context)
{
    struct search *search = context;
    for (int i = 0; i < TRACEPOINT_COUNT && kind == REFERENCE_DATA; i++)
        search->used |= (unsigned)(target == search->events.variables[i]) << i;
}

static bool find_events(const struct elf_image *image, const struct functions *functions,
                        struct events *found)
{
    size_t count = 0;
    VECTOR_FOR_EACH (function, &functions->sorted) {
        struct events events = {0};
        if (function->size >= SMALLEST_PROVIDER)
            stored_calls_visit(image, function, note_event, &events);
        if (are_the_runtimes(&events) && !count++)
            *found = events;
    }
    return count == 1;
}

void event_pipe_find_writers(const struct code_file *file, struct tracepoints *found)
{
    struct search search = {0};
    unsigned matches[TRACEPOINT_COUNT] = {0};
    *found = (struct tracepoints){0};
    if (find_events(file->elf, &file->functions, &search.events))
        VECTOR_FOR_EACH (function, &file->functions.sorted) {
            search.used = 0;
            if (function->size >= SMALLEST_WRITER && function->size <= LARGEST_WRITER)
                references_visit(file->elf, function, note_use, &search);
            for (int i = 0; i < TRACEPOINT_COUNT; i++)
                if (search.events.variables[i] && search.used == 1U << i)
                    found->functions[i] = matches[i]++ ? 0 : function->start;
        }
}
