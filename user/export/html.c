/* page/profile.js describes the data. */
#include "base/clock.h"
#include "base/cursor.h"
#include "base/json_fields.h"
#include "export/page_reports.h"
#include "profile/timeline.h"

#define DATA_MARK "\"@DATA@\""

enum {
    MAX_COLUMNS = 2000, /* of the timeline */
};

static const unsigned char page[] = {
#include "page.inc"
};

static void add_number(struct buffer *out, uint64_t value)
{
    json_separate(out);
    json_add_integer(out, value);
}

static void add_frames(struct buffer *out, const struct stack_table *stacks)
{
    buffer_add_text(out, ",\"names\":[");
    for (uint32_t frame = 1; frame <= intern_count(&stacks->frames); frame++) {
        json_separate(out);
        json_add_string(out, stack_table_name(stacks, frame));
    }
    buffer_add_text(out, "],\"kinds\":[");
    VECTOR_FOR_EACH (kind, &stacks->kinds)
        add_number(out, *kind);
    buffer_add_text(out, "],\"texts\":[\"\"");
    VECTOR_FOR_EACH (text, &stacks->texts.keys) {
        json_separate(out);
        json_add_string(out, *text);
    }
    buffer_add_byte(out, ']');
}

/* The index of a frame at a line. */
static uint32_t site_of(struct intern *sites, const struct stack_row *stack, size_t depth,
                        struct buffer *out)
{
    const uint32_t site[] = {stack->frames[depth] - 1, stack->lines[depth]};
    uint32_t id = intern_add(sites, SPAN_OF(site));
    out->failed |= !id;
    return id - 1;
}

static void add_stacks(struct buffer *out, const struct stack_table *stacks)
{
    struct stack_row before = {0};
    struct intern sites = {0};
    buffer_add_text(out, ",\"stacks\":[");
    VECTOR_FOR_EACH (stack, &stacks->sorted) {
        size_t shared = 0;
        while (shared < before.depth && shared < stack->depth &&
               before.frames[shared] == stack->frames[shared] &&
               before.lines[shared] == stack->lines[shared])
            shared++;
        add_number(out, shared);
        add_number(out, stack->depth - shared);
        for (size_t i = shared; i < stack->depth; i++)
            add_number(out, site_of(&sites, stack, i, out));
        before = *stack;
    }
    buffer_add_text(out, "],\"labels\":[");
    VECTOR_FOR_EACH (stack, &stacks->sorted)
        for (size_t i = 0; i < STACK_LABEL_COUNT; i++)
            add_number(out, stack->labels[i]);
    buffer_add_text(out, "],\"sites\":[");
    VECTOR_FOR_EACH (site, &sites.keys)
        for (size_t at = 0; at < site->size; at += sizeof(uint32_t))
            add_number(out, span_uint(*site, at, sizeof(uint32_t)));
    buffer_add_byte(out, ']');
    intern_free(&sites);
}

/* A cell's `sample` is the index of its stack here, and its `time` that of its column. */
static void add_cells(struct buffer *out, const struct stack_table *stacks,
                      const struct profile *profile, int64_t first, int64_t step)
{
    struct timeline merged = {0};
    uint32_t *indexes = calloc(stacks->sorted.count + 1, sizeof(*indexes));
    if (!indexes) {
        out->failed = true;
        return;
    }
    for (uint32_t i = 0; i < stacks->sorted.count; i++)
        indexes[stacks->sorted.items[i].path] = i;
    CELLS_FOR_EACH (cell, profile)
        out->failed |= !VECTOR_PUSH(
            &merged.cells, (struct timeline_cell){
                               cell->time > first ? (cell->time - first) / step : 0, cell->value,
                               indexes[stacks->sample_paths.items[cell->sample - 1]], cell->type});
    timeline_sort(&merged);
    for (size_t type = 0; type < profile->type_count; type++) {
        uint32_t last = 0;
        buffer_add_text(out, type ? "],[" : "[");
        VECTOR_FOR_EACH (cell, &merged.cells) {
            if (cell->type != type || cell->value <= 0)
                continue;
            add_number(out, cell->sample - last);
            add_number(out, (uint64_t)cell->time);
            add_number(out, (uint64_t)cell->value);
            last = cell->sample;
        }
    }
    buffer_add_text(out, profile->type_count ? "]" : "");
    timeline_free(&merged);
    free(indexes);
}

static void add_time_field(struct buffer *out, const char *key, int64_t time)
{
    json_add_key(out, key);
    buffer_printf(out, "%.3f", (double)time / MILLISECOND);
}

static void add_times(struct buffer *out, const struct stack_table *stacks,
                      const struct profile *profile)
{
    add_time_field(out, "start", profile->start_time);
    add_time_field(out, "end", timeline_end(profile));
    if (!profile_has_timeline(profile))
        return;
    int64_t first = timeline_floor(&profile->timeline, profile->start_time),
            steps = (timeline_end(profile) - first - 1) / profile->timeline.step + 1,
            step = (steps / MAX_COLUMNS + 1) * profile->timeline.step;
    buffer_add_text(out, ",\"timeline\":{");
    add_time_field(out, "first", first);
    add_time_field(out, "step", step);
    json_add_signed_field(out, "count", (timeline_end(profile) - first - 1) / step + 1);
    buffer_add_text(out, ",\"cells\":[");
    add_cells(out, stacks, profile, first, step);
    buffer_add_text(out, "]}");
}

static void add_side(struct buffer *out, const struct stack_table *stacks, size_t measure,
                     size_t side)
{
    json_separate(out);
    buffer_printf(out, "{\"scale\":%.17g,\"grain\":%.17g,\"values\":[",
                  measure_scale(&stacks->measures.items[measure], side),
                  stacks->measures.items[measure].grains[side]);
    for (size_t i = 0, last = 0; i < stacks->sorted.count; i++) {
        int64_t value = stack_table_value(stacks, &stacks->sorted.items[i], measure, side);
        if (value > 0) {
            add_number(out, i - last);
            add_number(out, (uint64_t)value);
            last = i;
        }
    }
    buffer_add_text(out, "]}");
}

static void add_measures(struct buffer *out, const struct stack_table *stacks)
{
    const struct measures *measures = &stacks->measures;
    buffer_printf(out, ",\"shown\":%zu,\"measures\":[", measures->shown);
    for (size_t i = 0; i < measures->count; i++) {
        json_separate(out);
        buffer_add_text(out, "{\"name\":");
        json_add_string(out, span_from(measures->items[i].name));
        buffer_add_text(out, ",\"unit\":");
        json_add_string(out, span_from(measures->items[i].unit));
        buffer_printf(out, ",\"drift\":%g,\"isRate\":%s,\"isEstimated\":%s,\"sides\":[",
                      measures->items[i].drift, measures->items[i].is_rate ? "true" : "false",
                      stacks->is_estimated[i] ? "true" : "false");
        for (size_t side = 0; side < measures->side_count; side++)
            add_side(out, stacks, i, side);
        buffer_add_text(out, "]}");
    }
    buffer_add_byte(out, ']');
}

static void write_page(const struct export_request *request, const struct stack_table *stacks,
                       struct buffer *out)
{
    size_t mark = span_find(SPAN_OF(page), DATA_MARK);
    buffer_add(out, span_head(SPAN_OF(page), mark));
    buffer_add_text(out, "{\"title\":");
    json_add_string(out, span_from(export_title(request)));
    json_add_text_field(out, "filter", request->options->filter);
    json_add_number_field(out, "history", request->options->served_history / SECOND);
    page_reports_add(request, &stacks->measures, out);
    add_frames(out, stacks);
    add_stacks(out, stacks);
    add_measures(out, stacks);
    if (request->side_count == 1 && request->inputs[0].profile->start_time)
        add_times(out, stacks, request->inputs[0].profile);
    buffer_add_byte(out, '}');
    buffer_add(out, span_after(SPAN_OF(page), mark + strlen(DATA_MARK)));
}

/* A page that makes no request. */
void html_export(const struct export_request *request, struct buffer *out)
{
    export_stacks(request,
                  STACK_TABLE_WITH_PIDS | STACK_TABLE_FOLDING_UNNAMED | STACK_TABLE_WITH_DETAILS,
                  write_page, out);
}
