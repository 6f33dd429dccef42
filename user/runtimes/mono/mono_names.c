#include "runtimes/mono/mono_names.h"

#include "base/clock.h"
#include "runtimes/mono/mono_name.h"
#include "runtimes/mono/mono_spelling.h"
#include "symbols/assemblies/source_lines.h"
#include "symbols/symbolizer.h"

void mono_names_free(struct mono_names *names)
{
    size_t position = 0;
    for (struct loaded_image *image; (image = id_map_next_pointer(&names->images, &position));)
        free(image);
    id_map_free(&names->images);
}

uint32_t mono_names_frame(struct frames *frames, struct span name, struct span file)
{
    SCOPED_BUFFER(csharp);
    mono_name_add_method(&csharp, name);
    return frames_named(frames, frames_mapping(frames, file, span_from("")), buffer_span(&csharp),
                        name);
}

/* Tries again on each call: a runtime that is still starting has no domain. */
static bool open_runtime(struct memory_names *names)
{
    struct mono_names *mono = &names->mono;
    struct process *process = names->runtime.loaded->process;
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        uint64_t bias;
        if (mono->is_open)
            break;
        if (!mapping_elf_bias(mapping, &bias) || mapping->module->runtime != RUNTIME_MONO)
            continue;
        mono->runtime = (struct mono_runtime){.memory = live_runtime_memory(process)};
        names->runtime.problem = mono_open(&mono->runtime, &mapping->module->elf, bias);
        mono->is_open = !names->runtime.problem;
    }
    return mono->is_open;
}

/* A Reflection.Emit module has no image. The search for one is slow, so it is not repeated. */
static struct image *find_image(struct memory_names *names, const struct mono_method_facts *method)
{
    struct loaded_images *loaded = names->runtime.loaded;
    struct loaded_image *known = id_map_get_pointer(&names->mono.images, method->image);
    if (known && (!known->image || loaded_image_is_current(loaded, *known)))
        return known->image;
    if (!known && !(known = id_map_put_new(&names->mono.images, method->image, sizeof(*known))))
        return NULL;
    *known = loaded_images_at(loaded, method->name);
    return known->image;
}

static bool read_method(struct memory_names *names, const struct mono_code *code,
                        struct jit_method *method)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    const struct mono_runtime *mono = &names->mono.runtime;
    struct loaded_images *loaded = names->runtime.loaded;
    struct mono_method_facts facts = {0};
    if (!code->method && !clr_add_string(&mono->memory, code->trampoline_name, &name))
        buffer_add_text(&name, "(null)");
    if (code->method && !mono_spell_method(&mono->memory, code->method, &facts, &name))
        return false;
    *method = (struct jit_method){.start = code->start,
                                  .size = code->size,
                                  .token = facts.token,
                                  .can_be_freed = code->can_be_unloaded || facts.is_dynamic};
    /* A dynamic method's records are soon used again, at the same addresses. */
    if (code->can_be_unloaded && !facts.is_dynamic) {
        method->entry = code->entry;
        method->fingerprint = mono_fingerprint(mono, code->entry);
    }
    struct image *image = facts.token ? find_image(names, &facts) : NULL;
    if (image)
        image_add_file_name(image, &file);
    method->location = mono_names_frame(&loaded->context->frames, buffer_span(&name),
                                        image ? buffer_span(&file) : span_from("[jit]"));
    if (image && source_lines_available(loaded, image) &&
        mono_add_il_map(mono, code, &method->il_map))
        method->image = image;
    return true;
}

static uint32_t locate_in_method(struct memory_names *names, const struct jit_method *method,
                                 uint64_t address)
{
    uint32_t il_offset;
    if (method->image && mono_il_offset(buffer_span(&method->il_map),
                                        (uint32_t)(address - method->start), &il_offset))
        return source_lines_locate(&names->runtime.loaded->context->frames, method->location,
                                   method->image, method->token, il_offset);
    return method->location;
}

static uint32_t locate_in_memory(struct memory_names *names, struct frame_query *query)
{
    int64_t now = clock_now();
    struct jit_method *known = jit_cache_find(&names->methods, query->address);
    if (known && known->fingerprint && (int64_t)query->time > known->sure_until &&
        mono_fingerprint(&names->mono.runtime, known->entry) == known->fingerprint)
        known->sure_until = now;
    query->may_change = known && known->can_be_freed;
    if (known && jit_method_was_there(known, query->time))
        return locate_in_method(names, known, query->address);
    if (known && (int64_t)query->time < known->sure_from)
        return 0;
    if (!open_runtime(names))
        return 0;
    struct mono_code code = mono_find_code(&names->mono.runtime, query->address);
    struct jit_method method;
    query->may_change = !code.size;
    if (!code.size || !read_method(names, &code, &method))
        return 0;
    query->may_change = method.can_be_freed;
    jit_method_date(&method, known, now);
    uint32_t location = jit_method_was_there(&method, query->time)
                            ? locate_in_method(names, &method, query->address)
                            : 0;
    jit_cache_add(&names->methods, method);
    return location;
}

/* The profiler module logs each vtable as it does code, which outlasts the process. */
static void add_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    uint64_t vtable = type.handle;
    SCOPED_BUFFER(name);
    const char *logged = jit_logs_find(&names->logs, vtable, UINT64_MAX);
    if (logged)
        mono_name_add_type(csharp, span_from(logged));
    else if (open_runtime(&names->memory) &&
             mono_spell_vtable(&names->memory.mono.runtime.memory, vtable, &name))
        mono_name_add_type(csharp, buffer_span(&name));
}

const struct code_namer mono_namer = {
    .locate_in_memory = locate_in_memory,
    .locate_logged = mono_names_frame,
    .add_type = add_type,
    .remedy = "starting it with --jitmap or --profile=dotprof would name them",
    .reads_monos_logs = true,
};

const struct code_namer mono_vm_namer = {
    .locate_logged = mono_names_frame,
    .reads_monos_logs = true,
};
