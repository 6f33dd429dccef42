#include "symbols/process_names.h"

#include "symbols/assemblies/source_lines.h"
#include "symbols/memory_names.h"

void process_names_init(struct process_names *names, struct symbol_context *context,
                        struct images *images, struct process *process)
{
    *names = (struct process_names){.context = context,
                                    .process = process,
                                    .async_facts = {context->async_programs, process->pid}};
    loaded_images_init(&names->loaded, images, context, process);
    jit_logs_init(&names->logs, uses_source(context, SOURCE_PERF_MAP),
                  uses_source(context, SOURCE_JITDUMP));
    jit_cache_init(&names->methods, context->model);
}

void process_names_set_namer(struct process_names *names, const struct code_namer *namer)
{
    if (names->state && names->namer->free_state)
        names->namer->free_state(names->state);
    async_facts_free(&names->async_facts);
    free(names->state);
    names->state = NULL;
    names->namer = namer;
    names->logs.dialect = namer ? namer->logs : NULL;
}

void *process_names_state(struct process_names *names)
{
    if (!names->state)
        names->state = calloc(1, names->namer->state_size);
    return names->state;
}

const struct async_namer *process_names_async(const struct process_names *names)
{
    return names->namer && names->async_facts.programs && uses_source(names->context, SOURCE_MEMORY)
               ? names->namer->async
               : NULL;
}

void process_names_note(struct process_names *names)
{
    if (process_names_async(names))
        names->namer->async->add_notes(names);
    if (names->namer)
        memory_names_note(names, !jit_file_is_open(&names->logs.map)
                                     ? names->namer->remedy
                                     : "its perf map does not list them either");
    source_lines_note(&names->loaded);
    jit_logs_note(&names->logs, names->process, names->context->notes);
}

void process_names_close(struct process_names *names)
{
    process_names_note(names);
    process_names_set_namer(names, NULL);
    jit_cache_free(&names->methods);
    id_map_free(&names->set_back_addresses);
    jit_logs_close(&names->logs);
    loaded_images_free(&names->loaded);
}

/* A log that is in memory can be opened only while the process lives. */
static void open_log_early(struct process_names *names)
{
    if (names->logs.dialect)
        jit_logs_search(&names->logs, names->process, names->context->notes);
}

frame_id process_names_logged(struct process_names *names, const struct frame_query *query)
{
    struct model *model = names->context->model;
    jit_logs_search(&names->logs, names->process, names->context->notes);
    const char *name = jit_logs_find(&names->logs, query->address, query->time);
    if (!name)
        return 0;
    return names->namer && names->namer->name_logged
               ? names->namer->name_logged(model, span_from(name), JIT_FILE)
               : frame_named(model, JIT_FILE, span_from(name), span_from(""));
}

frame_id process_names_generated(struct process_names *names, struct frame_query *query)
{
    bool reads_memory =
        names->namer && names->namer->read_code && uses_source(names->context, SOURCE_MEMORY);
    uint64_t setbacks = names->process->setbacks;
    open_log_early(names);
    frame_id frame = reads_memory ? memory_names_locate(names, query) : 0;
    if (!frame)
        query->is_logged = (frame = process_names_logged(names, query)) != 0;
    if (!frame && reads_memory)
        memory_names_count_miss(names, query, setbacks);
    return frame;
}

static const char *type_problem(const struct process_names *names)
{
    if (names->process->memory_is_denied)
        return "its memory cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
    if (names->process->setback)
        return "its files or its memory could not be read at that time";
    if (names->namer && names->namer->no_types)
        return names->namer->no_types;
    if (names->was_refused)
        return READING_TOO_COSTLY;
    return names->problem ? names->problem : "it exited or unloaded them before they were read";
}

void process_names_add_type(struct process_names *names, struct type_query type,
                            struct buffer *csharp)
{
    size_t before = csharp->size;
    if (names->namer && names->namer->add_type) {
        open_log_early(names);
        memory_names_add_type(names, type, csharp);
    }
    if (csharp->size == before)
        note_about(names->context->notes, NOTE_UNKNOWN_TYPES, names->process,
                   "some types are [unknown]: %s", type_problem(names));
}
