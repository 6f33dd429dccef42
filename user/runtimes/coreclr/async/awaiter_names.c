/* Gives a suspended method the frame that it has when it runs, at the line of its await. */
#include "formats/assembly/awaits.h"
#include "formats/assembly/members.h"
#include "runtimes/coreclr/async/reader.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/coreclr/clr_types.h"
#include "symbols/assemblies/source_lines.h"

static frame_id locate(struct async_reader *reader, uint64_t machine, uint64_t tag)
{
    const struct clr *clr = &reader->runtime->clr;
    struct model *model = reader->names->context->model;
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    uint32_t type;
    const struct metadata *metadata = clr_type_metadata(clr, machine, &type);
    struct il_place place = {
        .token = metadata ? members_find_method(metadata, type, span_from("MoveNext")) : 0};
    struct clr_member member = {clr_type_canonical(clr, machine), place.token};
    if (!place.token || !clr_spell_member(clr, member, &(struct clr_method){0}, &name))
        return 0;
    struct image *image = image_of(metadata);
    image_add_file_name(image, &file);
    frame_id frame = frame_managed(model, buffer_span(&name), buffer_span(&file));
    return frame && tag >= AWAITER_WAITING &&
                   source_lines_available(reader->runtime->loaded, image) &&
                   awaits_find(&image->pe, metadata, place.token, (uint32_t)(tag - AWAITER_WAITING),
                               &place.offset)
               ? source_lines_locate(model, frame, image, place, &(struct line_count){0})
               : frame;
}

frame_id async_awaiter_frame(struct async_reader *reader, uint64_t word,
                             const struct type_facts *facts, bool may_change)
{
    struct model *model = reader->names->context->model;
    frame_id frame = model_recall(model, reader->awaiter_space, word);
    if (frame || !async_reader_has_time(reader))
        return frame;
    uint64_t setbacks = reader->names->process->setbacks;
    frame = locate(reader, facts->machine, word >> AWAITER_TAG_SHIFT);
    if (reader->names->process->setbacks != setbacks)
        return 0;
    if (!may_change)
        model_remember(model, &reader->awaiter_space, word, frame);
    return frame;
}

/* Optimised code maps an await to where the IL's stack was last empty, which may be a line before.
 */
frame_id async_suspended_frame(struct async_reader *reader, const struct async_sample *sample,
                               uint64_t address)
{
    struct process_names *names = reader->names;
    struct model *model = names->context->model;
    frame_id frame = model_recall(model, reader->awaiter_space, address);
    if (frame || !(frame = sample->locate(sample->context, address)))
        return frame;
    const struct jit_method *method = jit_cache_find(&names->methods, address);
    struct image *image =
        method && !method->can_be_freed ? images_get(names->loaded.images, method->image) : NULL;
    struct il_place place = {.token = image ? method->token : 0};
    if (!image || !names->namer->find_il_offset(names, buffer_span(&method->il_map),
                                                (uint32_t)(address - method->start), &place.offset))
        return frame;
    awaits_find_next(&image->pe, &image->metadata, place.token, &place.offset);
    frame = source_lines_locate(model, method->frame, image, place, &(struct line_count){0});
    model_remember(model, &reader->awaiter_space, address, frame);
    return frame;
}
