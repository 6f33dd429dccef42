#include "report/diff/difference.h"

#include "base/json_fields.h"
#include "base/text.h"
#include "report/quantity.h"
#include "report/stack_table.h"
#include "report/summary.h"
#include "report/view.h"
#include "runtimes/known_frames.h"

#include <math.h>

enum {
    USUAL_ROWS = 8,
};

enum grouping {
    BY_LEAF,
    BY_CALLER, /* the application's nearest frame, and the type that was allocated or thrown */
    BY_EVERY_FRAME,
};

struct change {
    uint32_t function, type; /* frames */
    int64_t values[SIDE_COUNT];
    double difference;
    bool is_noise;
    const struct stack_row *last; /* so that recursion counts once */
};

struct comparison {
    struct screen screen;
    struct buffer json;
    size_t shown, hidden; /* rows, and those that are left out as noise */
};

struct changes {
    const struct stack_table *stacks;
    struct id_map places; /* by function and type */
    VECTOR(struct change) rows;
    bool failed;
};

static void add_figure(struct buffer *out, const struct measure *measure, double value,
                       bool has_sign)
{
    struct quantity quantity = quantity_of(value, measure->unit);
    const char *suffix = measure->is_rate && value != 0 ? "/s" : "";
    int room = 13 - (int)(strnlen(quantity.text, 10) + strlen(suffix));
    buffer_printf(out, "%*s%s%s", room, has_sign && value > 0 ? "+" : "", quantity.text, suffix);
}

static double difference_of(const struct measure *measure, const int64_t values[SIDE_COUNT])
{
    if (measure_growth(measure, values) == 0)
        return 0;
    return (double)values[SIDE_NEW] * measure_scale(measure, SIDE_NEW) -
           (double)values[SIDE_OLD] * measure_scale(measure, SIDE_OLD);
}

static void add_json_row(struct buffer *json, const struct measure *measure,
                         const int64_t values[SIDE_COUNT], struct screen_row row)
{
    json_separate(json);
    buffer_add_byte(json, '{');
    json_add_text_field(json, row.figures, row.function);
    json_add_text_field(json, "detail", row.detail);
    json_add_text_field(json, "unit", measure->unit);
    json_add_flag_field(json, "per_second", measure->is_rate);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        json_add_key(json, side == SIDE_OLD ? "old" : "new");
        buffer_printf(json, "%.15g", (double)values[side] * measure_scale(measure, side));
    }
    json_add_flag_field(json, "within_noise", measure_is_noise(measure, values));
    buffer_add_byte(json, '}');
}

/* The row's `figures` come as the key of its function in JSON. */
static void add_row(struct comparison *comparison, const struct measure *measure,
                    const int64_t values[SIDE_COUNT], struct screen_row row)
{
    struct screen *screen = &comparison->screen;
    add_json_row(&comparison->json, measure, values, row);
    SCOPED_BUFFER(figures);
    double growth = measure_growth(measure, values);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        add_figure(&figures, measure, (double)values[side] * measure_scale(measure, side), false);
    add_figure(&figures, measure, difference_of(measure, values), true);
    if (isinf(growth) || (values[SIDE_OLD] && !values[SIDE_NEW]))
        buffer_printf(&figures, " %8s", isinf(growth) ? "new" : "gone");
    else
        buffer_printf(&figures, " %+7.*f%%", fabs(growth) < 1000, growth);
    row.figures = buffer_text(&figures);
    bool is_noise = growth != 0 && measure_is_noise(measure, values);
    row.ink = is_noise || growth == 0 ? INK_PLAIN : growth > 0 ? INK_RED : INK_GREEN;
    row.place = is_noise ? "  (within noise)" : NULL;
    screen_add_row(screen, row);
    screen->text.failed |= figures.failed;
}

static void add_heading(struct screen *screen, const struct measures *measures)
{
    const char *basis = "Figures are per second, so that the lengths do not matter.";
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        screen_print(screen, INK_BOLD, side == SIDE_OLD ? "Old: " : "New: ");
        text_add_printable(&screen->text, span_from(measures->inputs[side].name));
        screen_print(screen, INK_PLAIN, ", ");
        summary_add_time(screen, measures->inputs[side].profile);
        screen_end_line(screen);
        if (!measures->inputs[side].profile->duration)
            basis = "Figures are totals, not per second, because a length is unknown.";
    }
    screen_print(screen, INK_PLAIN, "%s",
                 screen->options->is_absolute ? "Figures are totals, not per second." : basis);
    screen_end_line(screen);
    summary_add_filter(screen);
}

static void add_totals(struct comparison *comparison, const struct measures *measures)
{
    struct screen *screen = &comparison->screen;
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "Totals%7s%13s%13s%9s", "old", "new", "difference", "change");
    screen_end_line(screen);
    for (size_t i = 0; i < measures->count; i++) {
        const struct measure *measure = &measures->items[i];
        int64_t totals[SIDE_COUNT] = {0};
        measures_total(measures, measure, totals);
        if (i == measures->shown ||
            (!screen->options->type && (totals[SIDE_OLD] || totals[SIDE_NEW])))
            add_row(comparison, measure, totals,
                    (struct screen_row){"type", .function = measure->name, .weight = INFINITY});
    }
}

static void add_uncompared(struct screen *screen, const struct measures *measures)
{
    size_t count = 0;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = measures->inputs[side].profile;
        for (size_t type = 0; type < profile->type_count; type++)
            if (profile_find_type(measures->inputs[!side].profile, type_name(profile, type)) < 0)
                screen_print(screen, INK_PLAIN, "%s%s",
                             count++ ? ", " : "Not compared, as only one profile has them: ",
                             type_name(profile, type));
    }
    if (count) {
        screen_print(screen, INK_PLAIN, ".");
        screen_end_line(screen);
    }
}

static void count(struct changes *changes, const struct stack_row *stack, uint32_t function,
                  uint32_t type)
{
    uint64_t key = (uint64_t)type << 32 | function, place = id_map_get(&changes->places, key);
    if (!VECTOR_RESERVE(&changes->rows, 1) ||
        (!place && !id_map_put(&changes->places, key, place = changes->rows.count + 1))) {
        changes->failed = true;
        return;
    }
    if (place > changes->rows.count)
        changes->rows.items[changes->rows.count++] =
            (struct change){.function = function, .type = type};
    struct change *change = &changes->rows.items[place - 1];
    for (size_t side = 0; side < SIDE_COUNT && change->last != stack; side++)
        change->values[side] += stack_table_value(changes->stacks, stack, 0, side);
    change->last = stack;
}

static void count_stack(struct changes *changes, const struct stack_row *stack,
                        enum grouping grouping, bool has_application)
{
    const struct stack_table *stacks = changes->stacks;
    size_t depth = stack->depth;
    uint32_t type = 0;
    if (stack_table_kind(stacks, stack->frames[depth - 1]) == KIND_TYPE)
        type = stack->frames[--depth];
    uint32_t leaf = 0, caller = 0, entry = 0;
    for (size_t i = 0; i < depth; i++) {
        enum frame_kind kind = stack_table_kind(stacks, stack->frames[i]);
        struct span name = stack_table_name(stacks, stack->frames[i]);
        leaf = frame_charged(&entry, stack->frames[i],
                             (struct frame_facts){.kind = (uint8_t)kind,
                                                  .is_named = !frame_name_is_place(name),
                                                  .is_entry = frame_is_entry(name)});
        if (kind == KIND_APPLICATION ||
            (kind == KIND_FRAMEWORK &&
             (!caller || stack_table_kind(stacks, caller) != KIND_APPLICATION)))
            caller = leaf;
        if (grouping == BY_EVERY_FRAME &&
            (has_application ? kind == KIND_APPLICATION : kind != KIND_PROCESS))
            count(changes, stack, leaf, 0);
    }
    uint32_t chosen = grouping == BY_CALLER && caller ? caller : leaf;
    if (grouping != BY_EVERY_FRAME)
        count(changes, stack, chosen, type);
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    if (a->difference != b->difference)
        return COMPARE(b->difference, a->difference);
    return a->function != b->function ? COMPARE(a->function, b->function)
                                      : COMPARE(a->type, b->type);
}

/* Without --top, changes that are within noise are only counted. */
static void add_table(struct comparison *comparison, const struct changes *changes,
                      const char *title, bool is_growth)
{
    struct screen *screen = &comparison->screen;
    const struct stack_table *stacks = changes->stacks;
    const struct measure *measure = &stacks->measures.items[0];
    size_t count = changes->rows.count, shown = 0;
    for (size_t i = 0; i < count && shown < screen_row_limit(screen, USUAL_ROWS, count); i++) {
        const struct change *change = &changes->rows.items[is_growth ? i : count - 1 - i];
        if (is_growth ? change->difference <= 0 : change->difference >= 0)
            break;
        if (change->is_noise && !screen->options->top) {
            comparison->hidden++;
            continue;
        }
        if (!shown++) {
            screen_add_gap(screen);
            screen_print(screen, INK_BOLD, "%s: %s %s%s", is_growth ? "Grew" : "Shrank",
                         measure->name, title, stacks->is_estimated[0] ? ", estimated" : "");
            screen_end_line(screen);
            json_separate(&comparison->json);
            buffer_printf(&comparison->json, "{\"name\":\"%s\",\"title\":\"%s\"",
                          is_growth ? "grew" : "shrank", title);
            json_add_text_field(&comparison->json, "type", measure->name);
            buffer_add_text(&comparison->json, ",\"rows\":[");
        }
        add_row(comparison, measure, change->values,
                (struct screen_row){"function", stack_table_name(stacks, change->type).data,
                                    stack_table_name(stacks, change->function).data,
                                    .weight = fabs(change->difference) / (double)shown});
    }
    buffer_add_text(&comparison->json, shown ? "]}" : "");
    comparison->shown += shown;
}

static void add_changes(struct comparison *comparison, const struct stack_table *stacks,
                        enum grouping grouping, bool has_application)
{
    struct changes changes = {.stacks = stacks};
    VECTOR_FOR_EACH (stack, &stacks->sorted)
        count_stack(&changes, stack, grouping, has_application);
    VECTOR_FOR_EACH (change, &changes.rows) {
        change->difference = difference_of(&stacks->measures.items[0], change->values);
        change->is_noise = measure_is_noise(&stacks->measures.items[0], change->values);
    }
    VECTOR_SORT(&changes.rows, compare_changes);
    const char *title = grouping == BY_LEAF     ? "by function, self"
                        : grouping == BY_CALLER ? "by caller"
                        : has_application       ? "by application method, total"
                                                : "by function, total";
    add_table(comparison, &changes, title, true);
    add_table(comparison, &changes, title, false);
    comparison->screen.text.failed |= changes.failed;
    id_map_free(&changes.places);
    VECTOR_FREE(&changes.rows);
}

static void add_tables(struct comparison *comparison, const struct measures *measures,
                       const struct stack_table *stacks)
{
    struct screen *screen = &comparison->screen;
    const char *name = measures->items[measures->shown].name;
    bool is_cpu = strcmp(name, "cpu") == 0 || strcmp(name, "samples") == 0;
    bool has_application = false;
    VECTOR_FOR_EACH (kind, &stacks->kinds)
        has_application |= *kind == KIND_APPLICATION;
    buffer_add_text(&comparison->json, "\"totals\":[");
    add_totals(comparison, measures);
    buffer_add_text(&comparison->json, "],\"tables\":[");
    add_changes(comparison, stacks, is_cpu || !has_application ? BY_LEAF : BY_CALLER,
                has_application);
    add_changes(comparison, stacks, BY_EVERY_FRAME, has_application);
    buffer_add_byte(&comparison->json, ']');
    if (comparison->hidden) {
        screen_add_gap(screen);
        screen_print(screen, INK_PLAIN,
                     "%s changes of %s are within sampling noise; --top shows them.",
                     comparison->shown ? "Other" : "All", name);
        screen_end_line(screen);
    }
    screen_fit(screen);
    summary_add_notes(screen, measures->inputs[SIDE_OLD].profile, "Notes on the old profile");
    summary_add_notes(screen, measures->inputs[SIDE_NEW].profile, "Notes on the new profile");
}

static void add_json_side(struct buffer *json, const char *key, struct report_input input)
{
    struct view view;
    struct findings findings = {0};
    json_add_key(json, key);
    buffer_add_byte(json, '{');
    json_add_text_field(json, "file", input.name);
    if (view_open(&view, input.profile)) {
        findings_find(&findings, &view, NULL);
        summary_add_json_head(&view, &findings, json);
    } else {
        json->failed = true;
    }
    buffer_add_byte(json, '}');
    findings_free(&findings);
    view_close(&view);
}

void difference_write(const struct measures *measures, const struct report_options *options,
                      struct buffer *out)
{
    SCOPED_BUFFER(text);
    struct comparison comparison = {.screen = screen_for(options)};
    struct stack_table stacks = {0};
    buffer_add_byte(&comparison.json, '{');
    add_heading(&comparison.screen, measures);
    add_uncompared(&comparison.screen, measures);
    if (measures->count && stack_table_build(&stacks, measures, STACK_TABLE_OF_SHOWN_MEASURE))
        add_tables(&comparison, measures, &stacks);
    else if (measures->count)
        out->failed = true;
    for (size_t side = 0; options->is_json && side < SIDE_COUNT; side++)
        add_json_side(&comparison.json, side == SIDE_OLD ? "old" : "new", measures->inputs[side]);
    json_add_text_field(&comparison.json, "filter", options->filter);
    buffer_add_text(&comparison.json, "}\n");
    screen_finish(&comparison.screen, &text);
    buffer_add(out, buffer_span(options->is_json ? &comparison.json : &text));
    out->failed |= text.failed || comparison.json.failed;
    buffer_free(&comparison.json);
    stack_table_free(&stacks);
}
