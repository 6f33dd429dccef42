#include "symbols/symbolizer.h"

#include "symbols/assemblies/image_names.h"
#include "symbols/assemblies/source_lines.h"

void symbolizer_resolve(struct symbolizer *symbolizer)
{
    native_names_resolve(&symbolizer->native, &symbolizer->context);
}

void symbolizer_renew(struct symbolizer *symbolizer)
{
    struct frames *frames = &symbolizer->context.frames;
    frames_free(frames);
    *frames = (struct frames){.profile = frames->profile};
    kernel_names_free(&symbolizer->kernel);
    native_names_renew(&symbolizer->native);
    mono_images_free(&symbolizer->mono_images);
    images_free(&symbolizer->images);
    symbolizer->images = (struct images){0};
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    frames_free(&symbolizer->context.frames);
    intern_free(&symbolizer->context.servers.unreachable);
    kernel_names_free(&symbolizer->kernel);
    native_names_free(&symbolizer->native);
    mono_images_free(&symbolizer->mono_images);
    images_free(&symbolizer->images);
}

void process_names_init(struct process_names *names, struct symbolizer *symbolizer,
                        struct process *process)
{
    *names = (struct process_names){.loaded = {.images = &symbolizer->images,
                                               .context = &symbolizer->context,
                                               .process = process},
                                    .memory.runtime.loaded = &names->loaded};
    jit_logs_init(&names->logs, uses_source(&symbolizer->context, SOURCE_PERF_MAP),
                  uses_source(&symbolizer->context, SOURCE_JITDUMP));
}

void process_names_note(struct process_names *names)
{
    struct notes *notes = names->loaded.context->notes;
    if (names->namer)
        memory_names_note(&names->memory, names->logs.map.fd < 0
                                              ? names->namer->remedy
                                              : "its perf map does not list them either");
    source_lines_note(&names->loaded);
    jit_logs_note(&names->logs, names->loaded.process, notes);
}

void process_names_renew(struct process_names *names)
{
    memory_names_renew(&names->memory);
    loaded_images_free(&names->loaded);
}

void process_names_close(struct process_names *names)
{
    process_names_note(names);
    memory_names_free(&names->memory);
    jit_logs_close(&names->logs);
    loaded_images_free(&names->loaded);
}

static void search_logs(struct process_names *names)
{
    names->logs.are_monos = names->namer && names->namer->reads_monos_logs;
    jit_logs_search(&names->logs, names->loaded.process, names->loaded.context->notes);
}

void process_names_add_type(struct process_names *names, struct type_query type,
                            struct buffer *csharp)
{
    if (!names->namer || !names->namer->add_type)
        return;
    if (names->namer->reads_monos_logs)
        search_logs(names);
    memory_names_add_type(names, type, csharp);
}

const char *process_names_type_problem(const struct process_names *names)
{
    if (names->loaded.process->memory_is_denied)
        return "its memory cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
    if (names->namer && names->namer->no_types)
        return names->namer->no_types;
    return names->memory.runtime.problem ? names->memory.runtime.problem
                                         : "it exited or unloaded them before they were read";
}

/* 0 if no perf map or jitdump names the address. */
static uint32_t locate_in_logs(struct symbol_context *context, struct process_names *names,
                               const struct frame_query *query)
{
    search_logs(names);
    const char *name = jit_logs_find(&names->logs, query->address, query->time);
    if (!name)
        return 0;
    if (names->namer && names->namer->locate_logged)
        return names->namer->locate_logged(&context->frames, span_from(name), span_from("[jit]"));
    uint32_t mapping = frames_mapping(&context->frames, span_from("[jit]"), span_from(""));
    return frames_named(&context->frames, mapping, span_from(name), span_from(""));
}

static uint32_t locate_unnamed(struct symbol_context *context, struct span file, uint64_t address)
{
    uint32_t mapping = frames_mapping(&context->frames, file, span_from(""));
    return frames_unnamed(&context->frames, mapping, span_basename(file), address);
}

static uint32_t locate_in_file(struct symbolizer *symbolizer, struct process_names *names,
                               const struct frame_query *query)
{
    struct symbol_context *context = &symbolizer->context;
    const struct mapping *mapping = query->mapping;
    struct span path = mapping_path(mapping);
    uint64_t offset = query->address - mapping->start + mapping->offset;
    struct image *image =
        mapping->module ? images_in_file(&symbolizer->images, mapping->module, offset, path) : NULL;
    uint32_t rva, location = 0;
    bool is_readable =
        image && image->has_code && pe_rva_of_offset(&image->pe, offset - image->file_offset, &rva);
    if (is_readable)
        location = image_names_locate(&names->loaded, image, rva);
    else if (names->namer && span_ends_with(path, ".dll"))
        note(context->notes, NOTE_IMAGE_UNNAMED, "%.*s has no names: it %s", SPAN_ARGS(path),
             mapping->module ? "is cut or corrupt; deploy it again" : "could not be opened");
    if (!location && image)
        module_note_change(mapping->module, path, context->notes);
    if (!location)
        location = locate_in_logs(context, names, query);
    if (location)
        return location;
    return is_readable ? locate_unnamed(context, span_basename(buffer_span(&image->path)), rva)
                       : locate_unnamed(context, path, offset);
}

static uint32_t locate_generated(struct symbol_context *context, struct process_names *names,
                                 struct frame_query *query)
{
    bool reads_memory =
        names->namer && names->namer->locate_in_memory && uses_source(context, SOURCE_MEMORY);
    /* The profiler module's log can be opened only while the process lives. */
    if (names->namer && names->namer->reads_monos_logs)
        search_logs(names);
    uint32_t location = reads_memory ? memory_names_locate(&names->memory, names->namer, query) : 0;
    if (!location)
        location = locate_in_logs(context, names, query);
    if (!location && reads_memory)
        memory_names_count_miss(&names->memory, query);
    return location ? location : locate_unnamed(context, span_from("[jit]"), query->address);
}

static uint32_t locate_in_elf(struct symbolizer *symbolizer, struct process_names *names,
                              const struct frame_query *query, uint64_t address)
{
    struct symbol_context *context = &symbolizer->context;
    bool is_mono_aot = query->mapping->module->is_mono_aot;
    uint32_t location =
        is_mono_aot && uses_source(context, SOURCE_IMAGE)
            ? mono_images_locate(&symbolizer->mono_images, &names->loaded, query->mapping, address)
            : 0;
    if (!location && is_mono_aot)
        location = locate_in_logs(context, names, query);
    return location ? location : native_names_locate(&symbolizer->native, context, query, address);
}

uint32_t symbolizer_locate(struct symbolizer *symbolizer, struct process_names *names,
                           struct frame_query *query)
{
    struct symbol_context *context = &symbolizer->context;
    if (!query->mapping)
        return locate_unnamed(context, span_from("[unknown]"), query->address);
    modules_open(context->modules, query->process, query->mapping);
    uint64_t bias;
    if (mapping_elf_bias(query->mapping, &bias))
        return locate_in_elf(symbolizer, names, query, query->address - bias);
    return mapping_is_file(query->mapping) ? locate_in_file(symbolizer, names, query)
                                           : locate_generated(context, names, query);
}
