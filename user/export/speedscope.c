#include "base/json.h"
#include "base/version.h"
#include "export/formats.h"

static const char *unit_of(const struct measure *measure)
{
    static const char *const known[] = {"nanoseconds", "microseconds", "milliseconds", "seconds",
                                        "bytes"};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (strcmp(measure->unit, known[i]) == 0)
            return known[i];
    return "none";
}

static int64_t weight_of(const struct stack_table *stacks, const struct stack_row *stack,
                         size_t measure, size_t side)
{
    return measure_stretch(&stacks->measures.items[measure], side,
                           stack_table_value(stacks, stack, measure, side));
}

static void add_samples(struct buffer *out, const struct stack_table *stacks, size_t measure,
                        size_t side)
{
    buffer_add_text(out, ",\"samples\":[");
    VECTOR_FOR_EACH (stack, &stacks->sorted) {
        if (!weight_of(stacks, stack, measure, side))
            continue;
        json_separate(out);
        for (size_t i = 0; i < stack->depth; i++) {
            buffer_add_byte(out, i ? ',' : '[');
            json_add_integer(out, stack->frames[i] - 1);
        }
        buffer_add_byte(out, ']');
    }
    uint64_t total = 0;
    buffer_add_text(out, "],\"weights\":[");
    VECTOR_FOR_EACH (stack, &stacks->sorted) {
        uint64_t weight = (uint64_t)weight_of(stacks, stack, measure, side);
        total += weight;
        if (weight) {
            json_separate(out);
            json_add_integer(out, weight);
        }
    }
    buffer_add_text(out, "],\"startValue\":0,\"endValue\":");
    json_add_integer(out, total);
}

static void add_profile(struct buffer *out, const struct stack_table *stacks, size_t index,
                        size_t side)
{
    const struct measure *measure = &stacks->measures.items[index];
    SCOPED_BUFFER(name);
    buffer_add_text(&name, measure->name);
    if (stacks->measures.side_count > 1)
        buffer_add_text(&name, side == SIDE_OLD ? ", old" : ", new");
    out->failed |= name.failed;
    json_separate(out);
    buffer_printf(out, "{\"type\":\"sampled\",\"unit\":\"%s\",\"name\":", unit_of(measure));
    json_add_string(out, buffer_span(&name));
    add_samples(out, stacks, index, side);
    buffer_add_byte(out, '}');
}

static void write_stacks(const struct export_request *request, const struct stack_table *stacks,
                         struct buffer *out)
{
    const char *title = export_title(request);
    const struct measures *measures = &stacks->measures;
    buffer_add_text(out, "{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
                         "\"exporter\":\"dotprof@" DOTPROF_VERSION "\",\"name\":");
    json_add_string(out, span_from(title));
    buffer_add_text(out, ",\"shared\":{\"frames\":[");
    for (uint32_t frame = 1; frame <= intern_count(&stacks->frames); frame++) {
        json_separate(out);
        buffer_add_text(out, "{\"name\":");
        json_add_string(out, stack_table_name(stacks, frame));
        buffer_add_byte(out, '}');
    }
    buffer_printf(out, "]},\"activeProfileIndex\":%zu,\"profiles\":[",
                  (measures->shown + 1) * measures->side_count - 1);
    for (size_t measure = 0; measure < measures->count; measure++)
        for (size_t side = 0; side < measures->side_count; side++)
            add_profile(out, stacks, measure, side);
    buffer_add_text(out, "]}\n");
}

void speedscope_export(const struct export_request *request, struct buffer *out)
{
    unsigned measures = request->options->type ? STACK_TABLE_OF_SHOWN_MEASURE : 0;
    export_stacks(request, STACK_TABLE_WITH_PIDS | measures, write_stacks, out);
}
