#include "symbols/frame_names.h"

#include "formats/csharp/method_name.h"

frame_id frame_named(struct model *model, struct span file, struct span name,
                     struct span system_name)
{
    struct frame frame = {.file = model_add_text(model, file)};
    frame.name = model_add_text(model, name);
    frame.system_name = model_add_text(model, system_name);
    return model_add_frame(model, frame);
}

text_id frame_name_of_place(struct model *model, struct span place)
{
    SCOPED_BUFFER(name);
    bool has_brackets = span_starts_with(place, "[");
    buffer_add_text(&name, has_brackets ? "" : "[");
    buffer_add(&name, place);
    buffer_add_text(&name, has_brackets ? "" : "]");
    return model_add_text(model, buffer_span(&name));
}

frame_id frame_unnamed(struct model *model, struct span file, struct span place, uint64_t address)
{
    struct frame frame = {.address = address, .file = model_add_text(model, file)};
    frame.name = frame_name_of_place(model, place);
    return model_add_frame(model, frame);
}

static frame_id add_managed(struct model *model, struct span text, struct span file)
{
    SCOPED_BUFFER(assembly);
    struct method_name name;
    method_name_read(text, &name);
    if (name.assembly.size) {
        buffer_printf(&assembly, "%.*s.dll", SPAN_ARGS(name.assembly));
        file = buffer_span(&assembly);
    }
    frame_id frame = frame_named(model, file, buffer_span(&name.csharp), name.system_name);
    buffer_free(&name.csharp);
    return frame;
}

/* Respelling is slow, so its result is remembered, with the ids of the two texts for an address. */
frame_id frame_managed(struct model *model, struct span name, struct span file)
{
    text_id name_id = model_add_text(model, name), file_id = model_add_text(model, file);
    uint64_t key = (uint64_t)file_id << 32 | name_id;
    frame_id frame = model_recall(model, model->spellings, key);
    if (frame)
        return frame;
    frame = add_managed(model, name, file);
    if (name_id && file_id)
        model_remember(model, &model->spellings, key, frame);
    return frame;
}

frame_id frame_stub(struct model *model, const char *kind, struct span file)
{
    SCOPED_BUFFER(name);
    buffer_printf(&name, "stub: %s", kind);
    return frame_named(model, file, buffer_span(&name), span_from(""));
}

frame_id frame_at_line(struct model *model, frame_id frame, struct span source, uint32_t line)
{
    struct frame placed = model_frame(model, frame);
    placed.source = model_add_text(model, source);
    placed.line = line;
    return model_add_frame(model, placed);
}
