/* Findings as sentences, and as JSON. */
#include "report/findings/rule.h"

#include "base/json_fields.h"
#include "report/short_name.h"

static void add_place(struct buffer *out, const struct profile *profile, struct row_key key)
{
    short_name_add_brief(out, profile_string(profile, key.function));
    if (key.source)
        buffer_printf(out, " (%.*s:%u)", SPAN_ARGS(source_name(profile, key.source)), key.line);
    if (key.endpoint)
        buffer_printf(out, ", %s", profile_string(profile, key.endpoint));
}

/* What follows the title. */
static void add_statement(struct buffer *out, const struct finding *finding,
                          const struct view *view)
{
    const struct profile *profile = view->profile;
    buffer_add(out, buffer_span(&finding->claim));
    if (finding->key.function) {
        buffer_add_text(out, ", at ");
        add_place(out, profile, finding->key);
    }
    if (view->has_several_processes) {
        buffer_add_text(out, ", in ");
        add_process_name(out, profile_string(profile, finding->key.process), finding->key.pid);
    }
    if (finding->related.function) {
        buffer_printf(out, ". %s ", finding->relation);
        add_place(out, profile, finding->related);
    }
    buffer_add_byte(out, '.');
}

static void add_advice(struct buffer *out, const struct finding *finding)
{
    struct span advice =
        finding->advice.size ? buffer_span(&finding->advice) : span_from(finding->rule->advice);
    size_t mark = span_find(advice, "-p PID");
    buffer_add(out, span_head(advice, mark));
    if (mark < advice.size)
        buffer_printf(out, "-p %lld%.*s", (long long)finding->key.pid,
                      SPAN_ARGS(span_after(advice, mark + strlen("-p PID"))));
}

static void add_sentence(struct screen *screen, const struct finding *finding,
                         const struct view *view)
{
    SCOPED_BUFFER(statement);
    add_statement(&statement, finding, view);
    screen_print(screen, INK_RED, "%s:", finding->rule->title);
    screen_print(screen, INK_PLAIN, " %s", buffer_text(&statement));
    screen_end_line(screen);
    screen->text.failed |= statement.failed;
}

void findings_add_text(const struct findings *findings, const struct view *view,
                       struct screen *screen)
{
    size_t before = screen->lines.count;
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "Findings");
    if (!findings->all.count)
        screen_print(screen, INK_PLAIN, ": none. Nothing that was recorded stands out as harmful.");
    screen_end_line(screen);
    VECTOR_FOR_EACH (finding, &findings->all) {
        SCOPED_BUFFER(advice);
        add_advice(&advice, finding);
        screen_print(screen, INK_PLAIN, "  %td. ", finding - findings->all.items + 1);
        add_sentence(screen, finding, view);
        screen_print(screen, INK_FAINT, "     %s", buffer_text(&advice));
        screen_end_line(screen);
        screen->text.failed |= advice.failed;
    }
    screen->free_lines += screen->lines.count - before;
    screen->text.failed |= findings->failed;
}

void findings_repeat_first(const struct findings *findings, const struct view *view,
                           struct screen *screen)
{
    if (!findings->all.count)
        return;
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "Finding 1 of %zu, from the top: ", findings->all.count);
    add_sentence(screen, findings->all.items, view);
}

static void add_json(const struct finding *finding, const struct view *view, struct buffer *out)
{
    const struct profile *profile = view->profile;
    SCOPED_BUFFER(text);
    SCOPED_BUFFER(advice);
    buffer_printf(&text, "%s: ", finding->rule->title);
    add_statement(&text, finding, view);
    add_advice(&advice, finding);
    json_add_text_field(out, "rule", finding->rule->name);
    json_add_text_field(out, "text", buffer_text(&text));
    json_add_text_field(out, "advice", buffer_text(&advice));
    json_add_key(out, "harm");
    buffer_printf(out, "%.0f", finding->harm);
    json_add_text_field(out, "type", sample_types[finding->rule->type].name);
    json_add_number_field(out, "value", finding->value);
    row_key_add_json(finding->key, profile, out);
    if (finding->to) {
        json_add_signed_field(out, "from_ns", finding->from - profile->start_time);
        json_add_signed_field(out, "to_ns", finding->to - profile->start_time);
    }
    if (finding->related.function) {
        json_add_key(out, "related");
        buffer_add_byte(out, '{');
        row_key_add_json(finding->related, profile, out);
        buffer_add_byte(out, '}');
    }
    out->failed |= text.failed || advice.failed;
}

void findings_add_json(const struct findings *findings, const struct view *view, struct buffer *out)
{
    json_add_key(out, "findings");
    buffer_add_byte(out, '[');
    VECTOR_FOR_EACH (finding, &findings->all) {
        json_separate(out);
        buffer_add_byte(out, '{');
        add_json(finding, view, out);
        buffer_add_byte(out, '}');
    }
    buffer_add_byte(out, ']');
    out->failed |= findings->failed;
}
