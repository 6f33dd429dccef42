/* Names the types and the holders of a census. A step of a path is a frame. */
#include "runtimes/coreclr/heap/heap_reading.h"

#include "formats/csharp/type_name.h"
#include "runtimes/coreclr/clr_fields.h"
#include "runtimes/coreclr/clr_names.h"
#include "runtimes/known_frames.h"
#include "symbols/frame_names.h"

enum {
    MOST_ROWS = 20000,
    MAX_FRAMES = 128,
    MAX_RANK = 16, /* of arrays in arrays */
};

struct writer {
    struct heap_reading *reading;
    struct model *model;
    struct clr clr;
    struct id_map names, steps; /* texts by handle; frames by type and field */
    stack_id unknown;
};

static text_id type_name(struct writer *writer, uint64_t handle)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(csharp);
    text_id known = (text_id)id_map_get(&writer->names, handle);
    if (known)
        return known;
    if (heap_may_go_on(writer->reading, HEAP_NAMING) && clr_spell_type(&writer->clr, handle, &name))
        type_name_add_csharp(&csharp, buffer_span(&name));
    writer->reading->query->answer.unnamed_types += !csharp.size;
    known =
        model_add_text(writer->model, csharp.size ? buffer_span(&csharp) : span_from("[unknown]"));
    if (known)
        id_map_put(&writer->names, handle, known);
    return known;
}

/*
 * Its file is the type's assembly, by which reports tell the application's code. Its system name is
 * a short one, without namespaces and arguments.
 */
static frame_id frame_of_field(struct writer *writer, const char *kind, uint64_t type,
                               struct span field)
{
    SCOPED_BUFFER(name);
    SCOPED_BUFFER(file);
    SCOPED_BUFFER(brief);
    uint32_t token;
    int depth = 0;
    buffer_printf(&name, "%s%.*s%.*s", kind,
                  SPAN_ARGS(model_text(writer->model, type_name(writer, type))), SPAN_ARGS(field));
    for (; depth < MAX_RANK && clr_element_type(&writer->clr, type); depth++)
        type = clr_element_type(&writer->clr, type);
    const struct metadata *metadata = clr_type_metadata(&writer->clr, type, &token);
    if (metadata) {
        struct span own = metadata_string(metadata, token, TYPE_NAME);
        buffer_printf(&file, "%.*s.dll", SPAN_ARGS(metadata_assembly_name(metadata)));
        buffer_printf(&brief, "%s%.*s", kind, SPAN_ARGS(span_head(own, span_find(own, "`"))));
        while (depth-- > 0)
            buffer_add_text(&brief, "[]");
        buffer_add(&brief, field);
    }
    return frame_named(writer->model, buffer_span(&file), buffer_span(&name), buffer_span(&brief));
}

static frame_id plain_frame(struct writer *writer, struct span name)
{
    return frame_named(writer->model, span_from(""), name, span_from(""));
}

static frame_id static_frame(struct writer *writer, const struct holder_path *root)
{
    SCOPED_BUFFER(name);
    uint32_t token;
    const struct metadata *metadata = clr_type_metadata(&writer->clr, root->owner, &token);
    buffer_add_byte(&name, '.');
    if (metadata)
        clr_add_field_name(metadata, root->field, &name);
    return frame_of_field(writer, "static ", root->owner, buffer_span(&name));
}

static frame_id step_frame(struct writer *writer, const struct holder_path *step)
{
    SCOPED_BUFFER(name);
    const struct heap_type *type = heap_types_at(&writer->reading->types, step->type);
    uint64_t fields = type->item_size ? clr_element_type(&writer->clr, type->handle) : type->handle;
    if (!writer->reading->is_stopped &&
        (!type->item_size || clr_type_is_struct(&writer->clr, fields)))
        clr_add_field_path(&writer->clr, fields, step->field * HEAP_WORD, &name);
    return frame_of_field(writer, "", type->handle, buffer_span(&name));
}

static frame_id frame_of(struct writer *writer, uint32_t id)
{
    const struct holder_paths *paths = &writer->reading->paths;
    const struct holder_path *path = &paths->all.items[id - 1];
    uint64_t key = path->type ? (uint64_t)path->type << 32 | path->field : id;
    frame_id frame = (frame_id)id_map_get(&writer->steps, key);
    if (frame)
        return frame;
    frame = path->type     ? step_frame(writer, path)
            : path->owner  ? static_frame(writer, path)
            : path->parent ? plain_frame(writer, span_from(CUT_HOLDERS))
                           : plain_frame(writer, intern_get(&paths->root_names, path->field));
    if (frame)
        id_map_put(&writer->steps, key, frame);
    return frame;
}

static void add_row(struct writer *writer, stack_id holders, const struct heap_type *type,
                    unsigned generation, struct heap_amount amount)
{
    const struct heap_query *query = writer->reading->query;
    bool is_estimate = query->answer.was_compacted ||
                       (query->answer.has_young_gap && generation < OLDEST_SMALL_GENERATION);
    if (amount.objects > 0)
        query->add(query->context, &(struct heap_row){holders, type_name(writer, type->handle),
                                                      generation, amount.objects, amount.bytes,
                                                      is_estimate, holders == writer->unknown});
}

static void add_paths(struct writer *writer)
{
    struct holder_paths *paths = &writer->reading->paths;
    VECTOR_FOR_EACH (row, &paths->rows)
        row->order = ~(uint64_t)row->amount.bytes;
    VECTOR_SORT(&paths->rows, compare_first_u64);
    for (size_t i = 0; i < paths->rows.count && i < MOST_ROWS; i++) {
        const struct holder_row *row = &paths->rows.items[i];
        struct heap_type *type = heap_types_at(&writer->reading->types, row->type);
        frame_id frames[MAX_FRAMES];
        size_t count = 0;
        for (uint32_t id = row->path; id && count < MAX_FRAMES;
             id = paths->all.items[id - 1].parent)
            frames[count++] = frame_of(writer, id);
        add_row(writer, model_add_stack(writer->model, frames, count), type, row->generation,
                row->amount);
        type->shown[row->generation].objects += row->amount.objects;
        type->shown[row->generation].bytes += row->amount.bytes;
    }
}

static stack_id plain_stack(struct writer *writer, const char *name)
{
    frame_id frame = plain_frame(writer, span_from(name));
    return model_add_stack(writer->model, &frame, 1);
}

static struct heap_amount less(struct heap_amount a, struct heap_amount b)
{
    return (struct heap_amount){a.objects - b.objects, a.bytes - b.bytes};
}

static void add_rest(struct writer *writer, const struct heap_type *type)
{
    struct heap_answer *answer = &writer->reading->query->answer;
    for (unsigned i = 0; i <= FROZEN_GENERATION; i++) {
        const char *unknown = i == FROZEN_GENERATION ? "frozen by the runtime" : UNKNOWN_HOLDER;
        if (!type->counted[i].objects)
            continue;
        if (type->handle == writer->reading->gc.free_type) {
            answer->free_bytes += (uint64_t)type->counted[i].bytes;
        } else if (answer->gap != HOLDERS_FOUND) {
            add_row(writer, plain_stack(writer, UNREAD_HOLDERS), type, i, type->counted[i]);
        } else {
            add_row(writer, plain_stack(writer, OTHER_HOLDERS), type, i,
                    less(type->held[i], type->shown[i]));
            add_row(writer, plain_stack(writer, unknown), type, i,
                    less(type->counted[i], type->held[i]));
        }
    }
}

void heap_rows_write(struct heap_reading *reading, struct model *model)
{
    struct page_cache cache;
    struct writer writer = {reading, model, reading->clr, {0}, {0}, 0};
    writer.unknown = plain_stack(&writer, UNKNOWN_HOLDER);
    writer.clr.memory = page_cache_open(&cache, reading->clr.memory);
    snapshot_free(&reading->snapshot);
    if (reading->query->answer.gap == HOLDERS_FOUND)
        add_paths(&writer);
    VECTOR_FOR_EACH (type, &reading->types.all)
        add_rest(&writer, *type);
    page_cache_free(&cache);
    id_map_free(&writer.names);
    id_map_free(&writer.steps);
}
