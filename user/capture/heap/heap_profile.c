/* Makes a profile of a survey. Its stacks are the paths of holders. */
#include "capture/heap/surveyed_heap.h"

#include "base/clock.h"
#include "capture/trace_labels.h"
#include "profile/builder.h"
#include "runtimes/known_frames.h"

enum column {
    COLUMN_OBJECTS,
    COLUMN_SPACE,
    COLUMN_GROWTH,
};

enum {
    ENDING_STEPS = 2,
};

struct writer {
    struct model *model;
    struct profile_builder builder;
    struct sample_labels common;
    bool failed;
};

/* NULL when out of memory. */
static int64_t *values_of(struct writer *writer, const struct heap_row *row, stack_id holders,
                          const char *generation)
{
    struct sample_labels labels = writer->common;
    model_label_text(writer->model, &labels, "type", model_text(writer->model, row->type));
    model_label_text(writer->model, &labels, "generation", span_from(generation));
    struct trace trace = {holders, model_add_labels(writer->model, &labels)};
    uint32_t sample = profile_builder_add(&writer->builder, writer->model, trace, row->is_estimate);
    writer->failed |= !sample;
    return sample ? profile_values(writer->builder.profile, sample) : NULL;
}

static void add_census(struct writer *writer, const struct taken_census *census)
{
    VECTOR_FOR_EACH (row, &census->rows) {
        int64_t *values =
            values_of(writer, row, row->holders, generation_words[row->generation].name);
        if (values) {
            values[COLUMN_OBJECTS] += row->objects;
            values[COLUMN_SPACE] += row->bytes;
        }
    }
}

/* The paths of the second census: all of them, and the largest with each type and last steps. */
struct later_paths {
    struct id_map all, by_ending;
};

static uint64_t key_of_path(const struct heap_row *row)
{
    return (uint64_t)row->type << 32 | row->holders;
}

static uint64_t key_of_ending(const struct model *model, const struct heap_row *row)
{
    size_t count;
    const frame_id *frames = model_stack(model, row->holders, &count);
    uint64_t key = row->type;
    for (size_t i = 0; i < count && i < ENDING_STEPS; i++)
        key = (key * 0x9e3779b97f4a7c15 ^ frames[i]) * 0x9e3779b97f4a7c15;
    return key;
}

static bool find_later_paths(const struct model *model, const struct taken_census *census,
                             struct later_paths *paths)
{
    bool has_memory = true;
    VECTOR_FOR_EACH (row, &census->rows) {
        const struct heap_row *known =
            id_map_get_pointer(&paths->by_ending, key_of_ending(model, row));
        has_memory = has_memory && id_map_put(&paths->all, key_of_path(row), true) &&
                     ((known && known->bytes >= row->bytes) ||
                      id_map_put_pointer(&paths->by_ending, key_of_ending(model, row), row));
    }
    return has_memory;
}

/* The shortest way to a holder can change. That must not make all that it holds look new. */
static stack_id later_path(const struct model *model, const struct later_paths *paths,
                           const struct heap_row *row)
{
    const struct heap_row *alike =
        id_map_get(&paths->all, key_of_path(row))
            ? NULL
            : id_map_get_pointer(&paths->by_ending, key_of_ending(model, row));
    return alike ? alike->holders : row->holders;
}

/* Objects get older, so growth has no generation. It has holders only if both censuses have. */
static void add_growth(struct writer *writer, const struct taken_census *censuses)
{
    frame_id frame =
        frame_named(writer->model, span_from(""), span_from(UNREAD_HOLDERS), span_from(""));
    stack_id unread = model_add_stack(writer->model, &frame, 1);
    bool has_holders =
        censuses[0].answer.gap == HOLDERS_FOUND && censuses[1].answer.gap == HOLDERS_FOUND;
    struct later_paths later = {0};
    writer->failed |= !find_later_paths(writer->model, &censuses[1], &later);
    for (int i = 0; i < 2; i++) {
        VECTOR_FOR_EACH (each, &censuses[i].rows) {
            struct heap_row row = *each;
            row.is_estimate = censuses[0].answer.was_compacted || censuses[1].answer.was_compacted;
            int64_t *values = values_of(
                writer, &row, has_holders ? later_path(writer->model, &later, &row) : unread, "");
            if (values)
                values[COLUMN_GROWTH] += i ? row.bytes : -row.bytes;
        }
    }
    id_map_free(&later.all);
    id_map_free(&later.by_ending);
}

static void add_heap(struct writer *writer, const struct heap_survey *survey,
                     const struct surveyed_heap *heap)
{
    const struct taken_census *last = &heap->censuses[heap->censuses[1].is_taken];
    struct vitals figures = {0};
    writer->common.count = 0;
    trace_labels_add_process(writer->model, &heap->process, span_from(""),
                             &survey->options->capture->scope.labels, &writer->common);
    add_census(writer, last);
    if (heap->censuses[1].is_taken) {
        add_growth(writer, heap->censuses);
        vitals_add(&figures, VITAL_RESIDENT_FIRST, heap->censuses[0].use.resident);
    }
    vitals_add(&figures, VITAL_RESIDENT, last->use.resident);
    vitals_add(&figures, VITAL_HEAP_FREE, (int64_t)last->answer.free_bytes);
    vitals_add(&figures, VITAL_HEAP_COLLECTIONS, (int64_t)last->answer.collections);
    writer->failed |=
        !profile_builder_add_vitals(&writer->builder, writer->model,
                                    model_add_labels(writer->model, &writer->common), &figures);
}

static bool add_type(struct profile *profile, const char *name, const char *unit)
{
    struct profile_value_type type = {.name = profile_add_text(profile, name)};
    type.unit = profile_add_text(profile, unit);
    return type.name && type.unit && profile_add_type(profile, type);
}

bool heap_survey_write(struct heap_survey *survey, struct profile *into)
{
    struct writer writer = {.model = &survey->model};
    bool has_growth = false;
    VECTOR_FOR_EACH (heap, &survey->heaps)
        has_growth |= (*heap)->censuses[1].is_taken;
    if (!add_type(into, "heap_objects", "count") || !add_type(into, "heap_space", "bytes") ||
        (has_growth && !add_type(into, "heap_growth", "bytes")))
        return false;
    into->period_type = into->types[COLUMN_SPACE];
    into->default_type = into->period_type.name;
    into->period = 1;
    into->start_time = survey->wall_start;
    into->duration = (has_growth ? survey->started[1] : clock_now()) - survey->started[0];
    profile_builder_init(&writer.builder, into);
    VECTOR_FOR_EACH (heap, &survey->heaps)
        if ((*heap)->censuses[0].is_taken)
            add_heap(&writer, survey, *heap);
    profile_builder_free(&writer.builder);
    notes_count_dropped(&survey->notes);
    for (uint32_t id = 1; id <= intern_count(&survey->notes.lines); id++)
        writer.failed |= !VECTOR_PUSH(
            &into->comments, profile_add_string(into, intern_get(&survey->notes.lines, id)));
    return !writer.failed && !survey->is_out_of_memory;
}
