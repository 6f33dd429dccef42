/* Finds the methods whose frames lead to an await's objects, and teaches them to BPF. */
#include "base/clock.h"
#include "formats/csharp/method_name.h"
#include "formats/machine_code/this_slot.h"
#include "runtimes/coreclr/async/reader.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/coreclr/clr_types.h"

#define TASK_RUNNER "ExecuteWithThreadLocal"

enum {
    SLOT_BIAS = 1 << 30,
    MAX_METHODS = 128 * 1024,
    MAX_FUNCLETS = 256,
    METHODS_PER_CLOCK = 64,
    RANGES_PER_CLOCK = 8,
};

bool async_name_may_have_role(struct span name)
{
    return span_ends_with(name, " [async]") ||
           span_starts_with(name, "System.Threading.Tasks.Task." TASK_RUNNER "(");
}

enum async_role async_role_of(const struct model *model, frame_id id)
{
    struct frame frame = model_frame(model, id);
    struct span name = model_text(model, frame.name);
    if (!span_ends_with(name, " [async]"))
        return async_name_may_have_role(name) ? ROLE_TASK : ROLE_NONE;
    bool is_loop = span_starts_with(name, CONNECTION_TYPE "." REQUEST_LOOP "<");
    if (span_contains(model_text(model, frame.system_name), "::MoveNext("))
        return is_loop ? ROLE_REQUEST_MACHINE : ROLE_MACHINE;
    return is_loop ? ROLE_REQUEST_LOOP : ROLE_NONE;
}

/* `code` lacks its slot. `method` is 0 for precompiled code. */
static enum lesson teach(struct async_reader *reader, struct async_code code, uint64_t method)
{
    const struct clr *clr = &reader->runtime->clr;
    enum lesson lesson = (enum lesson)id_map_get(&reader->lessons, code.start);
    SCOPED_BUFFER(prologue);
    if (lesson || !code.size || reader->lessons.count >= MAX_METHODS ||
        !remote_add_bytes(&clr->memory, code.start,
                          code.size < THIS_SLOT_REACH ? code.size : THIS_SLOT_REACH, &prologue))
        return lesson;
    struct this_slot slot = this_slot_find(buffer_span(&prologue), clr->is_arm64);
    uint64_t first_slot = method ? id_map_get(&reader->slots, method) : 0;
    code.is_replacement = !clr->is_arm64 && this_slot_is_inherited(buffer_span(&prologue));
    if (code.is_replacement && !first_slot) /* the survey may still come to the first code */
        return LESSON_LATER;
    if (method && slot.stored && !first_slot)
        id_map_put(&reader->slots, method, (uint64_t)(SLOT_BIAS + slot.words));
    code.slot = code.is_replacement ? (int32_t)first_slot - SLOT_BIAS : slot.words;
    code.stored = slot.stored;
    lesson = slot.stored || code.is_replacement ? LESSON_TAUGHT : LESSON_UNREADABLE;
    if (lesson == LESSON_TAUGHT)
        async_facts_add_code(reader->bpf, code);
    id_map_put(&reader->lessons, code.start, lesson);
    return lesson;
}

/* From the method's first function to its last funclet. The frame has been named by these tables.
 */
static struct async_code find_precompiled(struct async_reader *reader, uint64_t base,
                                          uint64_t address)
{
    struct loaded_images *loaded = reader->runtime->loaded;
    const struct mapping *mapping = address_space_find(&loaded->process->code, address);
    struct image *image = NULL;
    if (mapping && mapping->module)
        image = images_in_file(loaded->images, mapping->module,
                               address - mapping->start + mapping->offset, mapping_path(mapping));
    else
        loaded_images_recall(loaded, base, &image);
    uint32_t last, first, other;
    if (!image || !image->has_code ||
        r2r_function_is_cold(&image->r2r, (uint32_t)(address - base)) ||
        !r2r_find_function(&image->r2r, (uint32_t)(address - base), &last) ||
        !r2r_methods_find_entry(&image->methods, last, &first))
        return (struct async_code){0};
    while (last - first < MAX_FUNCLETS &&
           r2r_methods_find_entry(&image->methods, last + 1, &other) && other == first)
        last++;
    uint32_t start = r2r_function_start(&image->r2r, first);
    return (struct async_code){.start = base + start,
                               .size = r2r_function_end(&image->r2r, last) - start};
}

enum lesson async_methods_teach(struct async_reader *reader, uint64_t address, enum async_role role)
{
    struct clr_section section = live_runtime_section(reader->runtime, address);
    struct async_code code = {0};
    struct clr_code jitted = {0};
    if (section.is_collectible)
        return LESSON_COLLECTIBLE;
    if (section.kind == SECTION_JIT_HEAP)
        jitted = clr_find_code(&reader->runtime->clr, &section, address);
    if (jitted.kind == CODE_METHOD)
        code = (struct async_code){.start = jitted.start, .size = jitted.size};
    else if (section.kind == SECTION_IMAGE)
        code = find_precompiled(reader, section.begin, address);
    code.role = role;
    return teach(reader, code, jitted.method);
}

struct survey {
    struct async_reader *reader;
    const struct clr *clr;
    int64_t until;
    uint64_t setbacks; /* of the process, at the start */
    size_t count;
    struct id_map metadata; /* by module */
};

static const struct metadata *metadata_of(struct survey *survey, uint64_t module)
{
    const struct metadata *metadata = id_map_get_pointer(&survey->metadata, module);
    if (metadata || !(metadata = survey->clr->find_metadata(survey->clr->context, module, 0)))
        return metadata;
    id_map_put_pointer(&survey->metadata, module, metadata);
    process_facts_offer_module(&survey->reader->facts, module, metadata);
    return metadata;
}

static void teach_named(struct survey *survey, const struct clr_code *code)
{
    SCOPED_BUFFER(name);
    struct model *model = survey->reader->names->context->model;
    struct clr_method method;
    if (!clr_spell_method(survey->clr, code->method, &method, &name))
        return;
    buffer_add_text(&name, method.is_async_variant ? ASYNC_MARK : "");
    enum async_role role = async_role_of(model, frame_managed(model, buffer_span(&name), JIT_FILE));
    if (role)
        teach(survey->reader, (struct async_code){code->start, code->size, .role = role},
              code->method);
}

static void survey_method(struct survey *survey, const struct clr_code *code)
{
    struct clr_member member = clr_member_of(survey->clr, code->method);
    struct clr_definition owner;
    const struct metadata *metadata = clr_find_definition(survey->clr, member.type, &owner)
                                          ? metadata_of(survey, owner.module)
                                          : NULL;
    if (!metadata)
        return;
    struct span name = metadata_string(metadata, member.token, METHOD_DEF_NAME);
    bool is_machine = span_is(name, "MoveNext") && metadata_returns_void(metadata, member.token) &&
                      span_starts_with(metadata_string(metadata, owner.token, TYPE_NAME), "<");
    if (is_machine || span_is(name, TASK_RUNNER) || span_is(name, REQUEST_LOOP))
        teach_named(survey, code);
    if (type_facts_are_likely_wanted(metadata, owner.token) ||
        (is_machine && !clr_type_is_struct(survey->clr, member.type)))
        async_reader_type(survey->reader, member.type, &(struct type_facts){0}, &(bool){false});
}

static bool may_go_on(struct survey *survey, size_t steps_per_clock)
{
    if (++survey->count % steps_per_clock == 0 && clock_thread_time() > survey->until)
        survey->until = 0;
    return survey->until && survey->reader->names->process->setbacks == survey->setbacks &&
           async_facts_have_spare_room(survey->reader->bpf);
}

/* A heap only grows at its end. Returns whether it had more. */
static bool survey_heap(struct survey *survey, const struct clr_section *heap)
{
    uint64_t before = id_map_get(&survey->reader->surveyed, heap->begin);
    uint64_t from = before ? before : heap->map_base > heap->begin ? heap->map_base : heap->begin;
    uint64_t first = from;
    for (uint64_t start; may_go_on(survey, METHODS_PER_CLOCK) &&
                         (start = clr_next_code(survey->clr, heap, from));) {
        struct clr_code code = clr_code_at(survey->clr, start);
        if (code.kind == CODE_METHOD)
            survey_method(survey, &code);
        if (survey->reader->names->process->setbacks == survey->setbacks)
            from = start + 1;
    }
    id_map_put(&survey->reader->surveyed, heap->begin, from);
    return from != first;
}

bool async_methods_survey(struct async_reader *reader, int64_t until)
{
    struct clr *clr = &reader->runtime->clr;
    struct process *process = reader->names->process;
    struct survey survey = {reader, clr, until, process->setbacks, 0, {0}};
    struct page_cache cache;
    clr->memory = page_cache_open(&cache, clr->memory);
    bool is_new = false;
    uint64_t done = 0;
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        /* Without W^X, neighbouring heaps and stubs are one mapping. */
        for (uint64_t at = mapping->start > done ? mapping->start : done;
             !mapping_is_file(mapping) && at < mapping->end &&
             may_go_on(&survey, RANGES_PER_CLOCK);) {
            struct clr_section section = live_runtime_section(reader->runtime, at);
            if (section.kind == SECTION_JIT_HEAP && !section.is_collectible)
                is_new |= survey_heap(&survey, &section);
            at = done = section.kind == SECTION_NONE ? mapping->end : section.end;
        }
    }
    clr->memory = page_cache_close(&cache);
    id_map_free(&survey.metadata);
    return is_new || !survey.until;
}
