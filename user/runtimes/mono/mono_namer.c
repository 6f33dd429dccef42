/* Names the code that Mono generated, and its types. */
#include "runtimes/mono/module/interface.h"
#include "runtimes/mono/mono.h"
#include "runtimes/mono/mono_code.h"
#include "runtimes/mono/mono_name.h"
#include "runtimes/mono/mono_spelling.h"
#include "symbols/assemblies/source_lines.h"

struct state {
    struct mono_runtime runtime;
    bool is_open;
};

static frame_id name_method(struct model *model, struct span name, struct span file)
{
    SCOPED_BUFFER(csharp);
    mono_name_add_method(&csharp, name);
    return frame_named(model, file, buffer_span(&csharp), name);
}

/* NULL if it cannot be read. Tries again on each call: one that is starting has no domain. */
static const struct mono_runtime *open_runtime(struct process_names *names)
{
    struct state *state = process_names_state(names);
    for (size_t position = 0; state && !state->is_open;) {
        struct mapped_module file = process_next_module(names->process, mono_is_in, &position);
        if (!file.module)
            return NULL;
        names->problem = mono_open(&state->runtime, remote_memory_of(names->process),
                                   &file.module->elf, file.bias);
        state->is_open = !names->problem;
    }
    return state ? &state->runtime : NULL;
}

/* A Reflection.Emit module has no image. The search for one is slow, so it is not repeated. */
static struct image *find_image(struct loaded_images *loaded,
                                const struct mono_method_facts *method)
{
    struct image *known;
    if (loaded_images_recall(loaded, method->image, &known))
        return known;
    uint64_t setbacks = loaded->process->setbacks;
    struct loaded_image found = loaded_images_at(loaded, method->name);
    if (found.image || loaded->process->setbacks == setbacks)
        loaded_images_remember(loaded, method->image, found);
    return found.image;
}

static void read_method(struct loaded_images *loaded, const struct mono_runtime *mono,
                        const struct mono_code *code, struct jit_method *method)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    struct mono_method_facts facts = {0};
    if (!code->method && !remote_add_string(&mono->memory, code->trampoline_name, &name))
        buffer_add_text(&name, "(null)");
    if (code->method && !mono_spell_method(&mono->memory, code->method, &facts, &name))
        return;
    *method = (struct jit_method){.start = code->start,
                                  .size = code->size,
                                  .token = facts.token,
                                  .can_be_freed = code->can_be_unloaded || facts.is_dynamic};
    /* A dynamic method's records are soon used again, at the same addresses. */
    if (code->can_be_unloaded && !facts.is_dynamic) {
        method->entry = code->entry;
        method->fingerprint = mono_fingerprint(mono, code->entry);
    }
    struct image *image = facts.token ? find_image(loaded, &facts) : NULL;
    if (image)
        image_add_file_name(image, &file);
    method->frame = name_method(loaded->context->model, buffer_span(&name),
                                image ? buffer_span(&file) : JIT_FILE);
    if (image && source_lines_available(loaded, image) &&
        mono_add_il_map(mono, code, &method->il_map))
        method->image = image->id;
}

static frame_id read_code(struct process_names *names, struct frame_query *query,
                          struct jit_method *method)
{
    const struct mono_runtime *mono = open_runtime(names);
    if (!mono)
        return 0;
    struct mono_code code = mono_find_code(mono, query->address);
    query->may_change = !code.size;
    if (code.size)
        read_method(&names->loaded, mono, &code, method);
    return 0;
}

static bool find_il_offset(struct process_names *names, struct span map, uint32_t native_offset,
                           uint32_t *il_offset)
{
    (void)names;
    return mono_il_offset(map, native_offset, il_offset);
}

static uint64_t fingerprint(struct process_names *names, uint64_t entry)
{
    return mono_fingerprint(&((struct state *)names->state)->runtime, entry);
}

/* The profiler module logs each vtable as it does code, which outlasts the process. */
static void add_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    const char *logged = jit_logs_find(&names->logs, type.handle, UINT64_MAX);
    const struct mono_runtime *mono = logged ? NULL : open_runtime(names);
    if (logged)
        mono_name_add_type(csharp, span_from(logged));
    else if (mono && mono_spell_vtable(&mono->memory, type.handle, &name))
        mono_name_add_type(csharp, buffer_span(&name));
}

static const struct jit_log_dialect logs = {"memfd:" MONO_MODULE_LOG, "--jitmap"};

const struct code_namer mono_namer = {
    .state_size = sizeof(struct state),
    .read_code = read_code,
    .find_il_offset = find_il_offset,
    .fingerprint = fingerprint,
    .name_logged = name_method,
    .add_type = add_type,
    .logs = &logs,
    .remedy = "starting it with --jitmap or --profile=dotprof would name them",
};

const struct code_namer mono_vm_namer = {.name_logged = name_method, .logs = &logs};
