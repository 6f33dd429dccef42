/* page/profile.js describes the data. */
#include "base/json.h"
#include "export/formats.h"
#include "report/difference.h"
#include "report/summary.h"

#define DATA_MARK "\"@DATA@\""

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
    buffer_add_byte(out, ']');
}

static void add_stacks(struct buffer *out, const struct stack_table *stacks)
{
    struct stack_row before = {0};
    buffer_add_text(out, ",\"stacks\":[");
    VECTOR_FOR_EACH (stack, &stacks->sorted) {
        size_t shared = 0;
        while (shared < before.depth && shared < stack->depth &&
               before.frames[shared] == stack->frames[shared])
            shared++;
        add_number(out, shared);
        add_number(out, stack->depth - shared);
        for (size_t i = shared; i < stack->depth; i++)
            add_number(out, stack->frames[i] - 1);
        before = *stack;
    }
    buffer_add_byte(out, ']');
}

static void add_side(struct buffer *out, const struct stack_table *stacks, size_t measure,
                     size_t side)
{
    json_separate(out);
    buffer_printf(out, "{\"scale\":%.17g,\"values\":[",
                  measure_scale(&stacks->measures.items[measure], side));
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
        buffer_printf(out, ",\"isRate\":%s,\"isEstimated\":%s,\"sides\":[",
                      measures->items[i].is_rate ? "true" : "false",
                      stacks->is_estimated[i] ? "true" : "false");
        for (size_t side = 0; side < measures->side_count; side++)
            add_side(out, stacks, i, side);
        buffer_add_text(out, "]}");
    }
    buffer_add_byte(out, ']');
}

static void write_page(const struct stack_table *stacks, const char *title, struct span summary,
                       struct buffer *out)
{
    size_t mark = span_find(SPAN_OF(page), DATA_MARK);
    buffer_add(out, span_head(SPAN_OF(page), mark));
    buffer_add_text(out, "{\"title\":");
    json_add_string(out, span_from(title));
    buffer_add_text(out, ",\"summary\":");
    json_add_string(out, summary);
    add_frames(out, stacks);
    add_stacks(out, stacks);
    add_measures(out, stacks);
    buffer_add_byte(out, '}');
    buffer_add(out, span_after(SPAN_OF(page), mark + strlen(DATA_MARK)));
}

static void write_stacks(const struct export_request *request, const struct stack_table *stacks,
                         struct buffer *out)
{
    enum {
        ROWS_ON_THE_PAGE = 15
    };
    /* --type chooses what the page opens on, and hides nothing. */
    const struct report_options *given = request->options;
    struct report_options plain = {.top = given->top ? given->top : ROWS_ON_THE_PAGE,
                                   .is_absolute = given->is_absolute};
    SCOPED_BUFFER(summary);
    if (request->side_count == 1)
        summary_write(request->inputs[0].profile, &plain, &summary);
    else
        difference_write(&stacks->measures, &plain, &summary);
    out->failed |= summary.failed;
    write_page(stacks, export_title(request), buffer_span(&summary), out);
}

/* A page that makes no request. */
void html_export(const struct export_request *request, struct buffer *out)
{
    export_stacks(request, STACK_TABLE_WITH_PIDS | STACK_TABLE_FOLDING_UNNAMED, write_stacks, out);
}
