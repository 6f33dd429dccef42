/* Names CoreCLR's generated code and its types, from its memory. */
#include "base/clock.h"
#include "formats/csharp/method_name.h"
#include "formats/csharp/type_name.h"
#include "runtimes/coreclr/async/async.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/coreclr/clr_types.h"
#include "runtimes/coreclr/coreclr.h"
#include "runtimes/coreclr/live_runtime.h"
#include "runtimes/coreclr/stubs.h"
#include "symbols/assemblies/image_names.h"
#include "symbols/assemblies/source_lines.h"

enum {
    MOST_NAMED_TYPES = 4096,
    LONGEST_KEPT_NAME = 1024,
};

static void read_method(struct live_runtime *runtime, const struct clr_code *code,
                        struct jit_method *method)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    struct clr_method defined;
    if (!clr_spell_method(&runtime->clr, code->method, &defined, &name))
        return;
    *method = (struct jit_method){.start = code->start,
                                  .size = code->size,
                                  .token = defined.token,
                                  .is_il_stub = defined.is_il_stub};
    struct image *image = defined.metadata ? image_of(defined.metadata) : NULL;
    if (image)
        image_add_file_name(image, &file);
    bool is_async = metadata_is_runtime_async(defined.metadata, defined.token);
    bool is_starter = is_async && !defined.is_async_variant; /* made of other IL than the PDB's */
    buffer_add_text(&name, is_async && !is_starter ? ASYNC_MARK : "");
    method->frame = frame_managed(runtime->loaded->context->model, buffer_span(&name),
                                  image ? buffer_span(&file) : JIT_FILE);
    if (!image || is_starter || !code->start || !source_lines_available(runtime->loaded, image))
        return;
    runtime->loaded->jitted_lines.sought += image->pdb_bytes.size > 0;
    method->map_format = runtime->clr.layout.il_map_format;
    if (clr_add_il_map(&runtime->clr, code, &method->il_map))
        method->image = image->id;
}

static frame_id locate_stub(struct live_runtime *runtime, uint64_t address, const char *known_kind)
{
    const char *kind = known_kind ? known_kind : stub_kind_at(&runtime->clr, address);
    return frame_stub(runtime->loaded->context->model, kind ? kind : "other", JIT_FILE);
}

static frame_id read_in_heap(struct live_runtime *runtime, const struct clr_section *heap,
                             uint64_t address, struct jit_method *method)
{
    struct clr_code code = clr_find_code(&runtime->clr, heap, address);
    if (code.kind == CODE_STUBS)
        return locate_stub(runtime, address, stub_kind_of_block(code.stub_block));
    if (code.kind == CODE_METHOD)
        read_method(runtime, &code, method);
    method->can_be_freed = heap->is_collectible;
    return 0;
}

/* Precompiled code that is in no file, as in a compressed single-file application. */
static frame_id locate_in_copy(struct loaded_images *loaded, uint64_t base,
                               struct frame_query *query)
{
    struct image *image;
    if (!loaded_images_recall(loaded, base, &image) && (image = loaded_images_copy(loaded, base)))
        loaded_images_remember(loaded, base, (struct loaded_image){.image = image});
    return image && image->has_code
               ? image_names_locate(loaded, image, (uint32_t)(query->address - base), query)
               : 0;
}

static frame_id read_in_section(struct live_runtime *runtime, struct frame_query *query,
                                struct jit_method *method)
{
    struct clr_section section = live_runtime_section(runtime, query->address);
    query->may_change = section.is_collectible;
    switch (section.kind) {
    case SECTION_JIT_HEAP:
        return read_in_heap(runtime, &section, query->address, method);
    case SECTION_IMAGE:
        return locate_in_copy(runtime->loaded, section.begin, query);
    case SECTION_STUBS:
        return locate_stub(runtime, query->address, NULL);
    case SECTION_NONE:
        break;
    }
    /* Up to .NET 9 some stubs are in no section. Freed code looks the same, so shapes decide. */
    query->may_change = true;
    const char *kind = stub_kind_at(&runtime->clr, query->address);
    if (kind)
        loose_stubs_add(&runtime->loose_stubs, &runtime->clr, query->address, kind);
    query->is_seasoned = kind;
    return kind ? locate_stub(runtime, query->address, kind) : 0;
}

static frame_id read_code(struct process_names *names, struct frame_query *query,
                          struct jit_method *method)
{
    struct live_runtime *runtime = live_runtime_open(names);
    if (!runtime)
        return 0;
    const char *kind = loose_stubs_find(&runtime->loose_stubs, &runtime->clr, query->address);
    if (kind) {
        query->may_change = query->is_seasoned = true;
        return locate_stub(runtime, query->address, kind);
    }
    struct page_cache cache;
    runtime->clr.memory = page_cache_open_fine(&cache, runtime->clr.memory);
    frame_id frame = read_in_section(runtime, query, method);
    runtime->clr.memory = page_cache_close(&cache);
    return frame;
}

static bool find_il_offset(struct process_names *names, struct span map, uint32_t native_offset,
                           uint32_t *il_offset)
{
    const struct live_runtime *runtime = names->state;
    return il_map_find(map, runtime->clr.layout.il_map_format, native_offset, il_offset);
}

/* A handle can come to mean another method, so a name serves only the samples from before it. */
static void add_method(struct live_runtime *runtime, struct type_query query, struct buffer *csharp)
{
    struct compiled_method *last = &runtime->compiled;
    if (query.handle != last->handle || (int64_t)query.time > last->read_at) {
        struct model *model = runtime->loaded->context->model;
        uint64_t setbacks = runtime->loaded->process->setbacks;
        struct jit_method method = {0};
        struct page_cache cache;
        last->read_at = clock_now();
        runtime->clr.memory = page_cache_open_fine(&cache, runtime->clr.memory);
        read_method(runtime, &(struct clr_code){.method = query.handle}, &method);
        runtime->clr.memory = page_cache_close(&cache);
        buffer_free(&last->name);
        buffer_add(&last->name, model_text(model, model_frame(model, method.frame).name));
        bool is_sound = last->name.size && runtime->loaded->process->setbacks == setbacks;
        last->handle = is_sound ? query.handle : 0;
    }
    buffer_add(csharp, buffer_span(&last->name));
}

/* As the runtime spells it. */
static bool recall_or_spell(struct live_runtime *runtime, uint64_t handle, struct buffer *name)
{
    const struct process *process = runtime->loaded->process;
    uint64_t id = id_map_get(&runtime->named_types, handle), setbacks = process->setbacks;
    if (id) {
        buffer_add(name, intern_get(&runtime->type_names, (uint32_t)id));
        return true;
    }
    if (!clr_spell_type(&runtime->clr, handle, name))
        return false;
    if (runtime->named_types.count < MOST_NAMED_TYPES && name->size <= LONGEST_KEPT_NAME &&
        handle % sizeof(handle) == 0 && !clr_type_is_collectible(&runtime->clr, handle) &&
        process->setbacks == setbacks && (id = intern_add(&runtime->type_names, buffer_span(name))))
        id_map_put(&runtime->named_types, handle, id);
    return true;
}

static void add_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    struct live_runtime *runtime = live_runtime_open(names);
    if (runtime && type.is_method) {
        add_method(runtime, type, csharp);
        return;
    }
    if (runtime && type.locked)
        type.handle = clr_locked_type(&runtime->locked_types, &runtime->clr, type.locked,
                                      type.lock_id, type.handle);
    if (!runtime || !recall_or_spell(runtime, type.handle, &name))
        return;
    /* The event for an exception leaves out the types that a nested one is in. */
    struct span text = buffer_span(&name), base = span_head(text, span_find(text, "["));
    size_t nesting = span_find_last(base, '+');
    type_name_add_csharp(
        csharp, type.is_thrown && nesting < base.size ? span_after(text, nesting + 1) : text);
}

const struct code_namer coreclr_namer = {
    .state_size = sizeof(struct live_runtime),
    .free_state = live_runtime_free,
    .read_code = read_code,
    .find_il_offset = find_il_offset,
    .name_logged = frame_managed,
    .add_type = add_type,
    .async = &coreclr_async_namer,
    .remedy = "DOTNET_PerfMapEnabled=1 in its environment would name them",
};

/* Reading fails, which counts the frames without names and gives the cause. */
const struct code_namer old_coreclr_namer = {
    .state_size = sizeof(struct live_runtime),
    .free_state = live_runtime_free,
    .read_code = read_code,
    .find_il_offset = find_il_offset,
    .name_logged = frame_managed,
    .remedy = "COMPlus_PerfMapEnabled=1 in its environment would name them",
    .no_types = "its runtime is older than .NET 6; the event alloc has the types of large objects",
};
