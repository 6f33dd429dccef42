#include "symbols/memory_names.h"

#include "base/clock.h"
#include "formats/csharp/method_name.h"
#include "formats/csharp/type_name.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/coreclr/stubs.h"
#include "symbols/assemblies/image_names.h"
#include "symbols/assemblies/source_lines.h"
#include "symbols/symbolizer.h"

/*
 * A process can lay out its memory so that every look-up runs to its limits. Those that fail or are
 * slow get a share of the time, after a start that covers opening the runtime and its images.
 */
#define USUAL_LOOK_UP MILLISECOND
#define FIRST_ALLOWANCE SECOND
#define TIME_SHARE 10 /* a tenth */

void memory_names_free(struct memory_names *names)
{
    jit_cache_free(&names->methods);
    id_map_free(&names->locations);
    id_map_free(&names->copied_images);
    live_runtime_free(&names->runtime);
    mono_names_free(&names->mono);
    aot_image_close(&names->aot);
}

void memory_names_renew(struct memory_names *names)
{
    memory_names_free(names);
    *names = (struct memory_names){
        .runtime = {.loaded = names->runtime.loaded, .problem = names->runtime.problem},
        .paid_off_at = names->paid_off_at,
        .too_costly = names->too_costly,
        .after_exit = names->after_exit,
        .replaced = names->replaced,
        .unreadable = names->unreadable};
}

static struct frames *frames_of(const struct memory_names *names)
{
    return &names->runtime.loaded->context->frames;
}

static bool read_method(struct memory_names *names, const struct clr_code *code,
                        struct jit_method *method)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    struct clr_method defined;
    if (!clr_spell_method(&names->runtime.clr, code->method, &defined, &name))
        return false;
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
    method->location = frames_managed(frames_of(names), buffer_span(&name),
                                      image ? buffer_span(&file) : span_from("[jit]"));
    if (!image || is_starter || !source_lines_available(names->runtime.loaded, image))
        return true;
    names->runtime.loaded->jitted_lines.sought++;
    if (clr_add_il_map(&names->runtime.clr, code, &method->il_map))
        method->image = image;
    return true;
}

static uint32_t locate_in_method(struct memory_names *names, const struct jit_method *method,
                                 uint64_t address)
{
    uint32_t il_offset;
    if (!method->image ||
        !il_map_find(buffer_span(&method->il_map), names->runtime.clr.layout.il_map_format,
                     (uint32_t)(address - method->start), &il_offset))
        return method->location;
    uint32_t location = source_lines_locate(frames_of(names), method->location, method->image,
                                            method->token, il_offset);
    names->runtime.loaded->jitted_lines.found += location != method->location;
    return location;
}

static uint32_t locate_stub(struct memory_names *names, uint64_t address, const char *known_kind,
                            bool is_surely_stub)
{
    const char *kind = known_kind ? known_kind : stub_kind_at(&names->runtime.clr, address);
    return kind || is_surely_stub
               ? frames_stub(frames_of(names), kind ? kind : "other", span_from("[jit]"))
               : 0;
}

static uint32_t locate_in_heap(struct memory_names *names, const struct clr_section *heap,
                               const struct frame_query *query)
{
    int64_t now = clock_now();
    struct clr_code code = clr_find_code(&names->runtime.clr, heap, query->address);
    if (code.kind == CODE_STUBS)
        return locate_stub(names, query->address, stub_kind_of_block(code.stub_block), true);
    struct jit_method method;
    if (code.kind != CODE_METHOD || !read_method(names, &code, &method))
        return 0;
    method.can_be_freed = heap->is_collectible;
    jit_method_date(&method, jit_cache_find(&names->methods, query->address), now);
    uint32_t location = jit_method_was_there(&method, query->time)
                            ? locate_in_method(names, &method, query->address)
                            : 0;
    jit_cache_add(&names->methods, method);
    return location;
}

/* Precompiled code that is in no file, as in a compressed single-file application. */
static uint32_t locate_in_copy(struct memory_names *names, const struct clr_section *section,
                               uint64_t address)
{
    struct image *image = id_map_get_pointer(&names->copied_images, section->begin);
    if (!image && (image = loaded_images_copy(names->runtime.loaded, section->begin)))
        id_map_put_pointer(&names->copied_images, section->begin, image);
    return image && image->has_code ? image_names_locate(names->runtime.loaded, image,
                                                         (uint32_t)(address - section->begin))
                                    : 0;
}

static bool is_alive(const struct memory_names *names)
{
    char byte;
    struct process *process = names->runtime.loaded->process;
    return process->code.mappings.count &&
           process_read(process, process->code.mappings.items[0].start, &byte, 1);
}

static uint32_t locate_afresh(struct memory_names *names, struct frame_query *query)
{
    const struct jit_method *known = jit_cache_find(&names->methods, query->address);
    query->may_change = known && known->can_be_freed;
    if (known && jit_method_was_there(known, query->time))
        return locate_in_method(names, known, query->address);
    if (!live_runtime_open(&names->runtime))
        return 0;
    struct clr_section section = live_runtime_section(&names->runtime, query->address);
    query->may_change = section.is_collectible;
    switch (section.kind) {
    case SECTION_JIT_HEAP:
        return locate_in_heap(names, &section, query);
    case SECTION_IMAGE:
        return locate_in_copy(names, &section, query->address);
    case SECTION_STUBS:
        return locate_stub(names, query->address, NULL, true);
    default:
        /* Up to .NET 9 some stubs are in no section. Freed code looks the same, so shapes decide.
         */
        query->may_change = true;
        return locate_stub(names, query->address, NULL, false);
    }
}

static void add_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    SCOPED_BUFFER(name);
    struct live_runtime *runtime = &names->memory.runtime;
    if (!live_runtime_open(runtime) || !clr_spell_type(&runtime->clr, type.handle, &name))
        return;
    /* The event for an exception leaves out the types that a nested one is in. */
    struct span text = buffer_span(&name), base = span_head(text, span_find(text, "["));
    size_t nesting = span_find_last(base, '+');
    type_name_add_csharp(
        csharp, type.is_thrown && nesting < base.size ? span_after(text, nesting + 1) : text);
}

const struct code_namer coreclr_namer = {
    .locate_in_memory = locate_afresh,
    .locate_logged = frames_managed,
    .add_type = add_type,
    .remedy = "DOTNET_PerfMapEnabled=1 in its environment would name them",
};

const struct code_namer old_coreclr_namer = {
    .locate_in_memory = locate_afresh,
    .locate_logged = frames_managed,
    .remedy = "COMPlus_PerfMapEnabled=1 in its environment would name them",
    .no_types = "its runtime is older than .NET 6; the event alloc has the types of large objects",
};

static bool is_overdrawn(const struct memory_names *names)
{
    return names->paid_off_at - clock_now() > FIRST_ALLOWANCE * TIME_SHARE;
}

static void charge(struct memory_names *names, int64_t started, bool has_name)
{
    int64_t cost = clock_read(CLOCK_THREAD_CPUTIME_ID) - started - (has_name ? USUAL_LOOK_UP : 0);
    int64_t now = clock_now();
    if (cost > 0)
        names->paid_off_at =
            (names->paid_off_at > now ? names->paid_off_at : now) + cost * TIME_SHARE;
}

void memory_names_add_type(struct process_names *names, struct type_query type,
                           struct buffer *csharp)
{
    if (is_overdrawn(&names->memory))
        return;
    int64_t started = clock_read(CLOCK_THREAD_CPUTIME_ID);
    size_t before = csharp->size;
    names->namer->add_type(names, type, csharp);
    charge(&names->memory, started, csharp->size > before);
}

uint32_t memory_names_locate(struct memory_names *names, const struct code_namer *namer,
                             struct frame_query *query)
{
    uint32_t location = (uint32_t)id_map_get(&names->locations, query->address);
    if (location)
        return location;
    if (is_overdrawn(names)) {
        query->may_change = true; /* so that it is asked for again */
        return 0;
    }
    int64_t started = clock_read(CLOCK_THREAD_CPUTIME_ID);
    location = namer->locate_in_memory(names, query);
    charge(names, started, location);
    if (location && !query->may_change)
        id_map_put(&names->locations, query->address, location);
    return location;
}

void memory_names_count_miss(struct memory_names *names, const struct frame_query *query)
{
    if (!is_alive(names))
        names->after_exit++;
    else if (is_overdrawn(names))
        names->too_costly++;
    else if (query->may_change)
        names->replaced++;
    else
        names->unreadable++;
}

void memory_names_note(struct memory_names *names, const char *remedy)
{
    const struct loaded_images *loaded = names->runtime.loaded;
    const struct {
        uint64_t count;
        const char *cause;
    } misses[] = {
        {names->after_exit,
         loaded->process->memory_is_denied
             ? "its memory cannot be read without CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH"
             : "it exited before they were read"},
        {names->replaced, "their code was freed before they were read, or is not the runtime's"},
        {names->too_costly, "reading the runtime's records took more than a tenth of the time"},
        {names->unreadable, names->runtime.problem
                                ? names->runtime.problem
                                : "the runtime's records of them fail dotprof's checks"},
    };
    for (size_t i = 0; i < COUNT_OF(misses); i++)
        if (misses[i].count)
            note_about(loaded->context->notes, NOTE_JIT_UNNAMED, loaded->process,
                       "%llu [jit] frames have no names: %s; %s",
                       (unsigned long long)misses[i].count, misses[i].cause, remedy);
    names->after_exit = names->replaced = names->too_costly = names->unreadable = 0;
}
