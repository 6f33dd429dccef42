#include "symbols/symbolizer.h"

#include "base/clock.h"
#include "kernel/programs.h"
#include "process/mapped_files.h"
#include "symbols/assemblies/image_names.h"
#include "symbols/assemblies/r2rmap_names.h"
#include "system/sandbox.h"

const char *const source_names[SOURCE_COUNT] = {
#define X(id, name) name,
    NAME_SOURCES(X)
#undef X
};

bool symbolizer_init(struct symbolizer *symbolizer, const struct symbol_options *options,
                     struct modules *modules, struct model *model, struct programs *programs)
{
    sandbox_prepare();
    *symbolizer = (struct symbolizer){.context = {.options = options,
                                                  .modules = modules,
                                                  .notes = modules->notes,
                                                  .model = model,
                                                  .generation = 1},
                                      .programs = programs};
    return symbol_places_init(&symbolizer->context.places, options->paths.items,
                              options->paths.count, options->cache);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    symbol_places_free(&symbolizer->context.places);
    id_map_free(&symbolizer->context.attempts);
    native_names_free(&symbolizer->native);
    images_free(&symbolizer->images);
}

void symbolizer_resolve(struct symbolizer *symbolizer)
{
    native_names_resolve(&symbolizer->native);
}

bool symbolizer_is_busy(const struct symbolizer *symbolizer, int64_t since)
{
    const struct symbol_context *context = &symbolizer->context;
    return context->local_jobs || (context->attempts.count && context->patient_since >= since);
}

bool symbolizer_is_computing(const struct symbolizer *symbolizer)
{
    return symbolizer->context.local_jobs > symbolizer->context.parser_jobs;
}

void symbolizer_make_do(struct symbolizer *symbolizer)
{
    native_names_make_do(&symbolizer->native, symbolizer->context.notes);
    lookups_note(&symbolizer->context);
}

void symbolizer_retry_if_due(struct symbolizer *symbolizer)
{
    struct symbol_context *context = &symbolizer->context;
    if (!context->retry_at || clock_now() < context->retry_at)
        return;
    context->retry_at = 0;
    symbol_context_renew(context);
}

frame_id symbolizer_locate_in_kernel(struct symbolizer *symbolizer, uint64_t address)
{
    struct model *model = symbolizer->context.model;
    frame_id frame = model_recall(model, symbolizer->kernel_space, address);
    if (frame)
        return frame;
    struct span file = span_from("[kernel.kallsyms]");
    struct span name = programs_name_in_kernel(symbolizer->programs, address);
    /* No frame keeps its address, which would give away where the kernel is loaded. */
    frame = name.size ? frame_named(model, file, name, name)
                      : frame_unnamed(model, file, span_from("kernel"), 0);
    model_remember(model, &symbolizer->kernel_space, address, frame);
    return frame;
}

static frame_id locate_unnamed(struct symbol_context *context, struct span file, uint64_t address)
{
    return frame_unnamed(context->model, file, span_basename(file), address);
}

static frame_id locate_in_file(struct symbolizer *symbolizer, struct process_names *names,
                               struct frame_query *query)
{
    struct symbol_context *context = &symbolizer->context;
    const struct mapping *mapping = query->mapping;
    struct span path = mapping_path(mapping);
    uint64_t offset = query->address - mapping->start + mapping->offset;
    struct image *image =
        mapping->module ? images_in_file(&symbolizer->images, mapping->module, offset, path) : NULL;
    uint32_t rva;
    frame_id frame = 0;
    bool is_readable =
        image && image->has_code && pe_rva_of_offset(&image->pe, offset - image->file_offset, &rva);
    if (is_readable)
        frame = image_names_locate(&names->loaded, image, rva, query);
    else if (names->namer && mapping->is_opened && span_ends_with(path, ".dll"))
        note(context->notes, NOTE_IMAGE_UNNAMED, "%.*s has no names: it %s", SPAN_ARGS(path),
             mapping->module ? "is cut or corrupt; deploy it again" : "could not be opened");
    if (!frame && image)
        module_note_change(mapping->module, path, context->notes);
    if (!frame)
        frame = process_names_logged(names, query);
    if (frame)
        return frame;
    return is_readable ? locate_unnamed(context, span_basename(buffer_span(&image->path)), rva)
                       : locate_unnamed(context, path, offset);
}

static frame_id locate_in_elf(struct symbolizer *symbolizer, struct process_names *names,
                              const struct frame_query *query, uint64_t address)
{
    struct symbol_context *context = &symbolizer->context;
    const struct file_namer *namer = query->mapping->module->kind->namer;
    frame_id frame = 0;
    if (namer && namer->locate) {
        frame = uses_source(context, SOURCE_IMAGE)
                    ? namer->locate(&names->loaded, query->mapping, address)
                    : 0;
        frame = frame ? frame : process_names_logged(names, query);
    }
    return frame ? frame : native_names_locate(&symbolizer->native, context, query, address);
}

static frame_id locate(struct symbolizer *symbolizer, struct process_names *names,
                       struct frame_query *query)
{
    struct symbol_context *context = &symbolizer->context;
    if (!query->mapping)
        return locate_unnamed(context, span_from("[unknown]"), query->address);
    modules_open_soon(context->modules, query->process, query->mapping);
    uint64_t bias;
    if (mapping_elf_bias(query->mapping, &bias))
        return locate_in_elf(symbolizer, names, query, query->address - bias);
    if (mapping_is_file(query->mapping))
        return locate_in_file(symbolizer, names, query);
    frame_id frame = process_names_generated(names, query);
    return frame ? frame : locate_unnamed(context, JIT_FILE, query->address);
}

frame_id symbolizer_locate(struct symbolizer *symbolizer, struct process_names *names,
                           struct frame_query *query)
{
    frame_id frame = locate(symbolizer, names, query);
    return query->awaits_map && frame
               ? r2rmap_names_await(symbolizer->context.model, query->awaits_map, query->rva, frame)
               : frame;
}
