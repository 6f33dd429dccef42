/* Keeps what BPF knows of a process up to date. */
#include "runtimes/coreclr/async/reader.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "runtimes/coreclr/async/async.h"
#include "runtimes/coreclr/awaits/pending.h"
#include "runtimes/coreclr/clr_threads.h"
#include "runtimes/coreclr/clr_types.h"
#include "runtimes/coreclr/coreclr.h"

#define FIRST_SURVEY (500 * MILLISECOND)
#define SURVEY_STEP (5 * MILLISECOND)
#define SHORTEST_INTERVAL (10 * MILLISECOND)
#define LONGEST_INTERVAL SECOND
#define USUAL_READING (MILLISECOND / 4)
#define FIRST_ALLOWANCE SECOND
#define TIME_SHARE 10 /* a tenth */
#define REMEDY "try a newer dotprof"

enum {
    MAX_TYPES = 64 * 1024,
    FEWEST_MISSED_SAMPLES = 10, /* of the CPU, for a note */
    MISS_RATIO = 50,
};

void async_reader_free(struct async_reader *reader)
{
    if (!reader)
        return;
    id_map_free(&reader->surveyed);
    id_map_free(&reader->lessons);
    id_map_free(&reader->slots);
    id_map_free_pointers(&reader->types);
    id_map_free_pointers(&reader->endpoints);
    pending_reader_free(reader->pending);
    free(reader);
}

bool async_reader_is_overdrawn(struct async_reader *reader)
{
    bool is_overdrawn = reader->paid_off_at - clock_now() > FIRST_ALLOWANCE * TIME_SHARE;
    reader->was_overdrawn |= is_overdrawn;
    return is_overdrawn;
}

int64_t async_reader_begin(struct async_reader *reader, int64_t longest)
{
    int64_t now = clock_thread_time();
    reader->busy_until = now + longest;
    return now;
}

bool async_reader_has_time(const struct async_reader *reader)
{
    return clock_thread_time() < reader->busy_until;
}

void async_reader_charge(struct async_reader *reader, int64_t started)
{
    int64_t cost = clock_thread_time() - started - USUAL_READING;
    add_debt(&reader->paid_off_at, clock_now(), cost * TIME_SHARE);
}

static bool find_pause_flags(struct async_reader *reader)
{
    struct live_gc gc = {0};
    bool is_found = coreclr_find_gc_variables(reader->names->process, &gc);
    memcpy(reader->facts.process.pause_flags, gc.pause_flags, sizeof(gc.pause_flags));
    return is_found;
}

struct async_reader *async_reader_of(struct process_names *names)
{
    struct live_runtime *runtime = live_runtime_open(names);
    if (runtime && !runtime->async && (runtime->async = calloc(1, sizeof(*runtime->async))))
        *runtime->async = (struct async_reader){.names = names,
                                                .runtime = runtime,
                                                .bpf = &names->async_facts,
                                                .facts.reads_ids = names->context->reads_trace_ids};
    return runtime ? runtime->async : NULL;
}

bool async_reader_type(struct async_reader *reader, uint64_t handle, struct type_facts *facts,
                       bool *may_change)
{
    const struct clr *clr = &reader->runtime->clr;
    struct type_facts *known = id_map_get_pointer(&reader->types, handle);
    if (known) {
        *facts = *known;
        return true;
    }
    uint64_t setbacks = reader->names->process->setbacks;
    if (!async_reader_has_time(reader) || !type_facts_read(clr, handle, facts) ||
        reader->names->process->setbacks != setbacks)
        return false;
    reader->lacks_field |= facts->lacks_field;
    if (clr_type_is_collectible(clr, handle)) {
        *may_change = true;
    } else if (reader->types.count < MAX_TYPES &&
               (known = id_map_put_new(&reader->types, handle, sizeof(*known)))) {
        *known = *facts;
        async_facts_add_type(reader->bpf, handle, facts->type);
        /* Other boxes share this layout. */
        if (facts->type.kind == ASYNC_OBJECT_BOX)
            async_facts_add_type(reader->bpf, clr_type_canonical(clr, handle), facts->type);
    }
    return true;
}

/* The generic ones among these have the same layout for all arguments. */
static void teach_type(void *context, uint64_t handle)
{
    struct async_reader *reader = context;
    struct type_facts facts;
    struct clr_definition definition;
    if (async_reader_type(reader, handle, &facts, &(bool){false}) &&
        (facts.type.kind == ASYNC_RUNTIME_TASK || facts.type.kind == ASYNC_LIST) &&
        clr_find_definition(&reader->runtime->clr, handle, &definition))
        async_facts_add_type(
            reader->bpf, DEFINITION_ID(definition.module, TOKEN_ROW(definition.token)), facts.type);
}

/* The survey finds the modules that have no precompiled code. */
static void find_precompiled_modules(struct async_reader *reader)
{
    const struct clr *clr = &reader->runtime->clr;
    VECTOR_FOR_EACH (mapping, &reader->names->process->code.mappings) {
        if (!mapping_is_file(mapping) ||
            !process_facts_want_file(&reader->facts, span_basename(mapping_path(mapping))))
            continue;
        if (!async_reader_has_time(reader))
            return;
        uint64_t module = live_runtime_section(reader->runtime, mapping->start).module;
        if (module)
            process_facts_offer_module(&reader->facts, module,
                                       clr->find_metadata(clr->context, module, 0));
    }
}

static bool update_process(struct async_reader *reader)
{
    struct process_facts before = reader->facts;
    uint64_t setbacks = reader->names->process->setbacks;
    bool is_new = process_facts_update(&reader->facts, &reader->runtime->clr, teach_type, reader);
    if (reader->names->process->setbacks != setbacks)
        reader->facts = before;
    else if (is_new)
        async_facts_set_process(reader->bpf, &reader->facts.process);
    return is_new;
}

static void update_threads(struct async_reader *reader)
{
    const struct async_process *process = &reader->facts.process;
    struct id_map threads = {0};
    if (!process->dispatcher.count && !process->locals.count)
        return;
    clr_add_threads(&reader->runtime->clr, &threads);
    async_facts_set_threads(reader->bpf, threads);
    reader->wants_threads = false;
}

static void follow(struct async_reader *reader, int64_t longest)
{
    int64_t started = async_reader_begin(reader, longest + FIRST_ALLOWANCE);
    bool is_new = false;
    if (!reader->is_open)
        reader->is_open = find_pause_flags(reader);
    if (reader->is_open) {
        find_precompiled_modules(reader);
        is_new = async_methods_survey(reader, started + longest);
        bool has_new_types = update_process(reader);
        is_new |= has_new_types;
        if (has_new_types || reader->wants_threads)
            update_threads(reader);
    }
    async_reader_charge(reader, started);
    reader->followed_at = clock_now();
    if (is_new || !reader->interval)
        reader->interval = SHORTEST_INTERVAL;
    else if (reader->interval < LONGEST_INTERVAL)
        reader->interval *= 2;
}

void async_reader_follow(struct async_reader *reader, bool has_missed)
{
    if (clock_now() - reader->followed_at >= (has_missed ? SHORTEST_INTERVAL : reader->interval) &&
        !async_reader_is_overdrawn(reader))
        follow(reader, SURVEY_STEP);
}

static void prepare(struct process_names *names, bool can_take_long)
{
    struct async_reader *reader = async_reader_of(names);
    if (reader && can_take_long && !reader->followed_at)
        follow(reader, FIRST_SURVEY);
    else if (reader)
        async_reader_follow(reader, true);
}

static const char *lasting_cause(const struct async_reader *reader)
{
    if (reader->followed_at && !reader->is_open)
        return "dotprof does not recognise its GC; " REMEDY;
    if (reader->bpf->is_full)
        return "the kernel's table of async code is full; profile fewer processes";
    if (reader->was_overdrawn)
        return "reading its objects took more than a tenth of the time";
    if (reader->has_met[LESSON_COLLECTIBLE])
        return "their async methods are in assemblies that can be unloaded";
    if (reader->has_met[LESSON_UNREADABLE] || reader->lacks_field)
        return "dotprof does not recognise some of its async code; " REMEDY;
    return NULL;
}

static void add_notes(struct process_names *names)
{
    struct async_reader *reader =
        names->state ? ((struct live_runtime *)names->state)->async : NULL;
    if (!reader)
        return;
    const char *cause = lasting_cause(reader);
    for (int event = 0; event < EVENT_COUNT; event++) {
        uint64_t missed = reader->missed[event];
        bool is_sampled = !events_include(PROBED_EVENTS, event) || event == EVENT_ALLOC;
        if (missed && cause)
            note_about(names->context->notes, NOTE_PHYSICAL_STACKS, names->process,
                       "some stacks lack their async callers and their endpoint: %s", cause);
        else if (missed * MISS_RATIO > reader->read[event] &&
                 (!is_sampled || missed >= FEWEST_MISSED_SAMPLES))
            note_about(
                names->context->notes, NOTE_PHYSICAL_STACKS, names->process,
                "%llu of its %s lack their async callers or their endpoint: they ran code "
                "that dotprof had not seen yet; a longer capture has a smaller share of them",
                (unsigned long long)missed, event_table[event].subject);
        reader->read[event] = reader->missed[event] = 0;
    }
    if (reader->facts.problem)
        note_about(names->context->notes, NOTE_PHYSICAL_STACKS, names->process,
                   "async callers, endpoints or trace ids are missing: %s lacks a field that "
                   "dotprof reads; " REMEDY,
                   reader->facts.problem);
    memset(reader->has_met, 0, sizeof(reader->has_met));
    reader->was_overdrawn = false;
}

const struct async_namer coreclr_async_namer = {prepare, async_read_sample, add_notes,
                                                pending_read};
