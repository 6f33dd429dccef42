#include "symbols/memory_names.h"

#include "base/allowance.h"
#include "base/clock.h"
#include "formats/assembly/array_site.h"
#include "formats/assembly/il_code.h"
#include "formats/machine_code/lead_in.h"
#include "symbols/assemblies/source_lines.h"

/*
 * A process can lay out its memory so that every look-up runs to its limits. Those that fail or are
 * slow get a share of the time, after a start that covers opening the runtime and its images.
 */
#define USUAL_LOOK_UP MILLISECOND
#define FIRST_ALLOWANCE SECOND
#define TIME_SHARE 10 /* a tenth */
#define SETBACK_REST SECOND

#ifdef __aarch64__
#define IS_ARM64 true
#else
#define IS_ARM64 false
#endif

struct il_query {
    struct process_names *names;
    struct span map;
    uint32_t il_offset;
};

static bool is_mapped(uint32_t native_offset, void *context)
{
    struct il_query *query = context;
    return query->names->namer->find_il_offset(query->names, query->map, native_offset,
                                               &query->il_offset);
}

/* Code that belongs to no statement counts as part of the one that leads to it. */
static bool find_lead_in(struct il_query *query, struct jit_method *method, uint32_t offset)
{
    struct process_names *names = query->names;
    struct lead_in_graph *graph =
        method->size - 1 < MAX_LEAD_IN_CODE ? jit_cache_graph_of(&names->methods, method) : NULL;
    char *code = graph && !graph->size ? malloc(method->size) : NULL;
    if (code && process_read(names->process, method->start, code, method->size))
        lead_in_graph_build(graph, (struct span){code, method->size}, IS_ARM64);
    free(code);
    return graph &&
           lead_in_find(graph, (struct lead_in_search){query->map.size, is_mapped, query}, offset);
}

static frame_id locate_in_method(struct process_names *names, struct jit_method *method,
                                 uint64_t address)
{
    struct image *image = images_get(names->loaded.images, method->image);
    struct il_query query = {names, buffer_span(&method->il_map), 0};
    uint32_t offset = (uint32_t)(address - method->start);
    bool is_lead_in = image && !is_mapped(offset, &query);
    if (!image || (is_lead_in && !find_lead_in(&query, method, offset)))
        return method->frame;
    struct il_place place = {method->token, query.il_offset};
    return source_lines_locate_code(names->context->model, method->frame, image, place, is_lead_in,
                                    &names->loaded.jitted_lines);
}

frame_id memory_names_locate_array(struct process_names *names, const struct frame_query *query,
                                   struct span element)
{
    const struct jit_method *method = jit_cache_find(&names->methods, query->address);
    struct image *image = method ? images_get(names->loaded.images, method->image) : NULL;
    if (!image || !jit_method_was_there(method, query->time))
        return 0;
    struct array_call call = {.bounds = buffer_span(&method->il_map),
                              .format = method->map_format,
                              .native_offset = (uint32_t)(query->address - method->start),
                              .metadata = &image->metadata,
                              .il = il_code_of(&image->pe, &image->metadata, method->token),
                              .element = element};
    struct il_place place = {method->token, 0};
    return array_site_find(&call, &place.offset)
               ? source_lines_locate(names->context->model, method->frame, image, place,
                                     &names->loaded.jitted_lines)
               : 0;
}

static void tell_extent(struct frame_query *query, const struct jit_method *method)
{
    query->code_start = method->start;
    query->code_end = method->start + method->size;
    query->is_seasoned = jit_method_is_seasoned(method);
}

/* `known` is the method last seen at the address, or NULL. */
static frame_id read_code(struct process_names *names, struct frame_query *query,
                          const struct jit_method *known, int64_t now)
{
    struct jit_method method = {0};
    query->is_seasoned = false;
    uint64_t setbacks = names->process->setbacks;
    frame_id other = names->namer->read_code(names, query, &method);
    /* A read that got no answer gives zeros, and so may give a wrong name. */
    bool is_sound = names->process->setbacks == setbacks;
    query->may_change |= !is_sound;
    if (!method.frame || !is_sound) {
        buffer_free(&method.il_map);
        return is_sound ? other : 0;
    }
    method.generation = names->context->generation;
    query->may_change = method.can_be_freed;
    jit_method_date(&method, known, now);
    tell_extent(query, &method);
    frame_id frame = jit_method_was_there(&method, query->time)
                         ? locate_in_method(names, &method, query->address)
                         : 0;
    jit_cache_add(&names->methods, method);
    return frame;
}

static frame_id locate_afresh(struct process_names *names, struct frame_query *query)
{
    int64_t now = clock_now();
    struct jit_method *known = jit_cache_find(&names->methods, query->address);
    query->may_change = known && known->can_be_freed;
    if (!known)
        return read_code(names, query, NULL, now);
    if (known->fingerprint && (int64_t)query->time > known->sure_until &&
        names->namer->fingerprint(names, known->entry) == known->fingerprint)
        known->sure_until = now;
    tell_extent(query, known);
    if (!jit_method_was_there(known, query->time))
        return (int64_t)query->time < known->sure_from ? 0 : read_code(names, query, known, now);
    if (known->image ? images_get(names->loaded.images, known->image) != NULL
                     : known->generation == names->context->generation)
        return locate_in_method(names, known, query->address);
    /* Its image has been closed since, or may have a PDB by now. */
    frame_id without_line = known->frame, frame = read_code(names, query, known, now);
    return frame ? frame : without_line;
}

static bool refuses_look_up(struct process_names *names)
{
    names->was_refused = names->paid_off_at - clock_now() > FIRST_ALLOWANCE * TIME_SHARE;
    return names->was_refused;
}

static void charge(struct process_names *names, int64_t started, bool has_name)
{
    int64_t cost = clock_thread_time() - started - (has_name ? USUAL_LOOK_UP : 0);
    add_debt(&names->paid_off_at, clock_now(), cost * TIME_SHARE);
}

void memory_names_add_type(struct process_names *names, struct type_query type,
                           struct buffer *csharp)
{
    if (refuses_look_up(names))
        return;
    int64_t started = clock_thread_time();
    size_t before = csharp->size;
    uint64_t setbacks = names->process->setbacks;
    names->namer->add_type(names, type, csharp);
    if (names->process->setbacks != setbacks)
        buffer_truncate(csharp, before);
    charge(names, started, csharp->size > before);
}

/* A file that is not at hand must not use up the time for the code of others. */
static bool is_set_back(struct process_names *names, uint64_t address)
{
    size_t fetches = names->context->modules->fetches_ended;
    int64_t now = clock_now();
    if (now - names->set_back_since > SETBACK_REST || fetches != names->fetches_ended) {
        id_map_free(&names->set_back_addresses);
        names->set_back_since = now;
        names->fetches_ended = fetches;
    }
    return id_map_get(&names->set_back_addresses, address);
}

frame_id memory_names_locate(struct process_names *names, struct frame_query *query)
{
    frame_id frame = model_recall(names->context->model, names->space, query->address);
    if (frame)
        return frame;
    if (refuses_look_up(names)) {
        query->may_change = true; /* so that it is asked for again */
        return 0;
    }
    if (is_set_back(names, query->address)) {
        names->process->setbacks++;
        query->may_change = true;
        return 0;
    }
    int64_t started = clock_thread_time();
    uint64_t setbacks = names->process->setbacks;
    frame = locate_afresh(names, query);
    if (!frame && names->process->setbacks != setbacks)
        id_map_put(&names->set_back_addresses, query->address, true);
    charge(names, started, frame);
    if (!query->may_change)
        model_remember(names->context->model, &names->space, query->address, frame);
    return frame;
}

static bool is_alive(const struct process_names *names)
{
    char byte;
    struct process *process = names->process;
    return process->code.mappings.count &&
           process_read(process, process->code.mappings.items[0].start, &byte, 1);
}

void memory_names_count_miss(struct process_names *names, const struct frame_query *query,
                             uint64_t setbacks)
{
    if (query->awaits_map)
        return;
    if (names->process->setbacks != setbacks)
        names->set_back++;
    else if (!is_alive(names))
        names->after_exit++;
    else if (names->was_refused)
        names->too_costly++;
    else if (query->may_change)
        names->replaced++;
    else
        names->unreadable++;
}

void memory_names_note(struct process_names *names, const char *remedy)
{
    const struct {
        uint64_t count;
        const char *cause;
    } misses[] = {
        {names->after_exit,
         names->process->memory_is_denied
             ? "its memory cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
             : "it exited before they were read"},
        {names->set_back, "its files or its memory could not be read at that time"},
        {names->replaced, "their code was freed before they were read, or is not the runtime's"},
        {names->too_costly, READING_TOO_COSTLY},
        {names->unreadable,
         names->problem ? names->problem : "the runtime's records of them fail dotprof's checks"},
    };
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        if (misses[i].count)
            note_about(names->context->notes, NOTE_JIT_UNNAMED, names->process,
                       "%llu [jit] frames have no names: %s; %s",
                       (unsigned long long)misses[i].count, misses[i].cause, remedy);
    names->after_exit = names->set_back = names->replaced = names->too_costly = names->unreadable =
        0;
}
