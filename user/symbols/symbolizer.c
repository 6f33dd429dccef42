#include "symbols/symbolizer.h"

#include "symbols/r2rmap_names.h"

void symbolizer_free(struct symbolizer *symbolizer)
{
    frames_free(&symbolizer->context.frames);
    kernel_names_free(&symbolizer->kernel);
    native_names_free(&symbolizer->native);
    images_free(&symbolizer->images);
}

void process_names_init(struct process_names *names)
{
    *names = (struct process_names){0};
    jit_logs_init(&names->logs);
}

void process_names_close(struct process_names *names, const struct process *process,
                         struct notes *notes)
{
    if (names->is_dotnet && names->has_unnamed_code && names->logs.map.fd < 0 &&
        names->logs.dump.fd < 0)
        note_about(notes, process,
                   "managed frames have no names; start it with DOTNET_PerfMapEnabled=1");
    jit_logs_close(&names->logs, process, notes);
    process_names_init(names);
}

/* 0 if no perf map or jitdump names the address. */
static uint32_t locate_in_logs(struct symbol_context *context, struct process_names *names,
                               const struct frame_query *query)
{
    jit_logs_search(&names->logs, query->process, context->notes);
    const char *name = jit_logs_find(&names->logs, query->address, query->time);
    names->has_unnamed_code |= !name;
    if (!name)
        return 0;
    if (names->is_dotnet)
        return frames_managed(&context->frames, span_from(name), span_from("[jit]"));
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
    uint64_t offset = query->address - mapping->start + mapping->offset;
    struct image *image = mapping->module ? images_find(&symbolizer->images, mapping) : NULL;
    uint32_t rva;
    if (!image || !image->has_code || !pe_rva_of_offset(&image->pe, offset, &rva))
        return locate_unnamed(context, mapping_path(mapping), offset);

    struct span file = span_basename(buffer_span(&image->path));
    const char *name = r2rmap_names_find(image, rva, query->process, context);
    uint32_t location = name ? frames_managed(&context->frames, span_from(name), file)
                             : locate_in_logs(context, names, query);
    return location ? location : locate_unnamed(context, file, rva);
}

uint32_t symbolizer_locate(struct symbolizer *symbolizer, struct process_names *names,
                           const struct frame_query *query)
{
    struct symbol_context *context = &symbolizer->context;
    if (!query->mapping)
        return locate_unnamed(context, span_from("[unknown]"), query->address);
    modules_open(context->modules, query->process, query->mapping);
    uint64_t bias;
    if (mapping_elf_bias(query->mapping, &bias))
        return native_names_locate(&symbolizer->native, context, query, query->address - bias);
    if (mapping_is_file(query->mapping))
        return locate_in_file(symbolizer, names, query);
    uint32_t location = locate_in_logs(context, names, query);
    return location ? location : locate_unnamed(context, span_from("[jit]"), query->address);
}
