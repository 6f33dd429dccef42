#include "report/summary.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/json_fields.h"
#include "base/text.h"
#include "profile/timeline.h"
#include "profile/vitals_comment.h"
#include "report/findings/findings.h"
#include "report/json_stack.h"
#include "report/tables.h"
#include "report/time/range.h"

enum {
    USUAL_NOTES = 12,
    JSON_ROWS = 20,
    FRAMES_PER_UNNAMED = 1000, /* from which the line of coverage says enough */
    CROWDED_TYPES = 8,         /* with more, trivial tables give way */
};

void summary_add_time(struct screen *screen, const struct profile *profile)
{
    screen_print(screen, INK_PLAIN, "%s",
                 profile->duration ? quantity_of((double)profile->duration, "nanoseconds").text
                                   : "unknown length");
    time_t start = profile->start_time / SECOND;
    struct tm date;
    char text[32];
    if (start && gmtime_r(&start, &date) && strftime(text, sizeof(text), "%F %T UTC", &date))
        screen_print(screen, INK_PLAIN, ", from %s", text);
}

/* Such as "Shop (pid 7): 1 [jit] frames have no names: ... [jit-unnamed]". */
static bool is_trivial(struct span note, double managed_frames)
{
    struct span before = span_head(note, span_find(note, " [jit] frames have no names"));
    struct cursor digits = cursor_over(span_after(before, span_find_last(before, ' ')));
    uint64_t count = cursor_decimal(&digits);
    return span_ends_with(note, "[jit-unnamed]") && !digits.failed &&
           (double)count * FRAMES_PER_UNNAMED <= managed_frames;
}

static void add_notes(struct screen *screen, const struct profile *profile, const char *title,
                      double managed_frames)
{
    size_t count = 0;
    size_t limit = screen->options->top > USUAL_NOTES ? screen->options->top : USUAL_NOTES;
    VECTOR_FOR_EACH (id, &profile->comments) {
        struct span note = intern_get(&profile->strings, *id);
        if ((!screen->options->top && is_trivial(note, managed_frames)) || count++ >= limit)
            continue;
        if (count == 1) {
            screen_add_gap(screen);
            screen_print(screen, INK_BOLD, "%s", title);
            screen_end_line(screen);
        }
        screen_print(screen, INK_PLAIN, "  - %s", note.data);
        screen_end_line(screen);
    }
    if (count > limit) {
        screen_print(screen, INK_PLAIN,
                     "  - and %zu more; `dotprof report --top %zu` lists them all", count - limit,
                     profile->comments.count);
        screen_end_line(screen);
    }
}

void summary_add_notes(struct screen *screen, const struct profile *profile, const char *title)
{
    add_notes(screen, profile, title, -1);
}

void summary_add_filter(struct screen *screen)
{
    if (!screen->options->filter)
        return;
    screen_print(screen, INK_PLAIN, "Only ");
    text_add_printable(&screen->text, span_from(screen->options->filter));
    screen_end_line(screen);
}

static void add_exact_total(struct tables *tables, size_t type)
{
    const struct profile *profile = tables->view.profile;
    const char *unit = type_unit(profile, type);
    bool has_unit = *unit && strcmp(unit, "count") != 0;
    screen_print(&tables->screen, INK_PLAIN, "Total %s: %lld%s%s", type_name(profile, type),
                 (long long)tables->view.totals[type], has_unit ? " " : "", has_unit ? unit : "");
    if (tables->view.totals[type] >= 1024 &&
        (strcmp(unit, "nanoseconds") == 0 || strcmp(unit, "bytes") == 0))
        screen_print(&tables->screen, INK_PLAIN, " (%s)",
                     quantity_of((double)tables->view.totals[type], unit).text);
    screen_end_line(&tables->screen);
}

static void add_heading(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    screen_print(&tables->screen, INK_PLAIN, "Profile of ");
    summary_add_time(&tables->screen, profile);
    screen_end_line(&tables->screen);
    summary_add_filter(&tables->screen);
    for (size_t type = 0; type < profile->type_count; type++)
        if (only >= 0 ? (size_t)only == type : tables->view.is_foreign)
            add_exact_total(tables, type);
    if (tables->view.has_negatives) {
        screen_print(&tables->screen, INK_PLAIN,
                     "Some values are negative. Totals add them up without their signs.");
        screen_end_line(&tables->screen);
    }
}

static void add_cpu(struct tables *tables, int only)
{
    int cpu = profile_find_type(tables->view.profile, "cpu");
    int samples = profile_find_type(tables->view.profile, "samples");
    if (cpu < 0 || (only >= 0 && only != cpu && only != samples))
        return;
    size_t type = (size_t)(only >= 0 ? only : cpu);
    tables->is_shown[cpu] = true;
    if (samples >= 0)
        tables->is_shown[samples] = true;
    if (!tables->view.totals[type]) {
        tables_add_unseen(tables, "CPU time");
        return;
    }
    tables_add_processes(tables, type);
    tables_add_functions(tables, type, "CPU", true);
    tables_add_inlining_hints(tables, type);
    tables_add_compilations(tables, type);
}

static void add_own_tables(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    tables_add_vitals(tables);
    tables_add_times(tables, only);
    add_cpu(tables, only);
    bool is_event = only >= 0 && !tables->is_shown[only];
    tables_add_events(tables, only);
    /* An event's leaf is always the runtime's own code. */
    if (is_event && tables->is_shown[only])
        tables_add_functions(tables, (size_t)only, type_name(profile, (size_t)only), false);
    tables_add_awaits(tables, only);
    tables_add_levels(tables, only);
    for (size_t type = 0; type < profile->type_count; type++)
        if (!tables->is_shown[type] && (only < 0 || (size_t)only == type))
            tables_add_functions(tables, type, type_name(profile, type), true);
    tables_add_endpoints(tables, only);
    if (only < 0 && profile_find_type(profile, "caused_delay") >= 0 &&
        profile_find_type(profile, "off_cpu") < 0) {
        screen_add_gap(&tables->screen);
        screen_print(
            &tables->screen, INK_PLAIN,
            "Waits for a SemaphoreSlim or a task are not lock waits; -e offcpu shows them.");
        screen_end_line(&tables->screen);
    }
    if (tables->unseen.size || tables->trivial.size)
        screen_add_gap(&tables->screen);
    if (tables->trivial.size) {
        screen_print(&tables->screen, INK_PLAIN, "Too small for a table without --top: %s.",
                     buffer_text(&tables->trivial));
        screen_end_line(&tables->screen);
    }
    if (tables->unseen.size) {
        screen_print(&tables->screen, INK_PLAIN, "None seen: %s.", buffer_text(&tables->unseen));
        screen_end_line(&tables->screen);
    }
}

void summary_add_json_head(const struct view *view, const struct findings *findings,
                           struct buffer *out)
{
    const struct profile *profile = view->profile;
    if (profile->start_time)
        json_add_text_field(out, "start", time_and_date(profile->start_time).text);
    json_add_number_field(out, "duration_ns", profile->duration);
    json_add_number_field(out, "resolution_ns", profile->timeline.step);
    findings_add_json(findings, view, out);
    json_add_notes(out, profile);
}

static void write_json(const struct tables *tables, const struct findings *findings,
                       struct buffer *out)
{
    const struct profile *profile = tables->view.profile;
    buffer_add_byte(out, '{');
    summary_add_json_head(&tables->view, findings, out);
    json_add_text_field(out, "filter", tables->screen.options->filter);
    buffer_add_text(out, ",\"totals\":{");
    for (size_t type = 0; type < profile->type_count; type++)
        json_add_signed_field(out, type_name(profile, type), tables->view.totals[type]);
    buffer_printf(out, "},\"tables\":[%s%s],\"vitals\":[", buffer_text(&tables->json),
                  tables->json.size ? "]}" : "");
    VECTOR_FOR_EACH (vitals, &profile->vitals) {
        if (!vitals->figures.known)
            continue;
        json_separate(out);
        vitals_write_json(profile, vitals, out);
    }
    buffer_add_text(out, "]}\n");
}

static void add_all(struct tables *tables, const struct findings *findings)
{
    const struct profile *profile = tables->view.profile;
    const struct report_options *options = tables->screen.options;
    int shown = type_shown(profile, options->type), only = options->type ? shown : -1;
    tables->drops_trivial = !options->top && !options->type && profile->type_count > CROWDED_TYPES;
    add_heading(tables, only);
    if (findings->all.count || (only < 0 && !tables->view.is_foreign && profile->duration))
        findings_add_text(findings, &tables->view, &tables->screen);
    if (tables->view.is_foreign)
        tables_add_functions(tables, (size_t)shown, type_name(profile, (size_t)shown), true);
    else
        add_own_tables(tables, only);
    double managed_frames = tables_add_coverage(tables);
    screen_fit(&tables->screen);
    add_notes(&tables->screen, profile, "Notes", managed_frames);
    if (options->width)
        findings_repeat_first(findings, &tables->view, &tables->screen);
}

void summary_write(const struct profile *profile, const struct report_options *options,
                   struct buffer *out)
{
    summary_write_both(profile, options, out, NULL);
}

void summary_write_both(const struct profile *profile, const struct report_options *given,
                        struct buffer *out, struct buffer *findings_json)
{
    SCOPED_BUFFER(unused);
    struct report_options options = *given;
    options.top = options.is_json && !options.top ? JSON_ROWS : options.top;
    struct tables tables = {.screen = screen_for(&options)};
    struct findings findings = {0};
    if (view_open(&tables.view, profile)) {
        findings_find(&findings, &tables.view, options.type);
        add_all(&tables, &findings);
        if (options.is_json)
            write_json(&tables, &findings, out);
        if (findings_json)
            findings_add_json(&findings, &tables.view, findings_json);
    }
    screen_finish(&tables.screen, options.is_json ? &unused : out);
    struct buffer *const buffers[] = {&tables.unseen, &tables.trivial, &tables.json,
                                      &tables.fields};
    out->failed |= !tables.view.frames || unused.failed;
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        out->failed |= buffers[i]->failed;
        buffer_free(buffers[i]);
    }
    findings_free(&findings);
    view_close(&tables.view);
}
