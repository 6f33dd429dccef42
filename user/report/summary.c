#include "report/summary.h"

#include "base/clock.h"
#include "report/tables.h"

enum {
    USUAL_NOTES = 12,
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

void summary_add_notes(struct screen *screen, const struct profile *profile, const char *title)
{
    size_t count = profile->comments.count;
    size_t limit = screen->options->top > USUAL_NOTES ? screen->options->top : USUAL_NOTES;
    if (!count)
        return;
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "%s", title);
    screen_end_line(screen);
    for (size_t i = 0; i < count && i < limit; i++) {
        screen_print(screen, INK_PLAIN, "  - %s",
                     profile_string(profile, profile->comments.items[i]));
        screen_end_line(screen);
    }
    if (count > limit) {
        screen_print(screen, INK_PLAIN,
                     "  - and %zu more; `dotprof report --top %zu` lists them all", count - limit,
                     count);
        screen_end_line(screen);
    }
}

static void add_exact_total(struct tables *tables, size_t type)
{
    const struct profile *profile = tables->view.profile;
    const char *unit = type_unit(profile, type);
    bool has_unit = *unit && strcmp(unit, "count") != 0;
    screen_print(&tables->screen, INK_PLAIN, "Total %s: %lld%s%s", type_name(profile, type),
                 (long long)tables->view.totals[type], has_unit ? " " : "", has_unit ? unit : "");
    screen_end_line(&tables->screen);
}

static void add_heading(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    screen_print(&tables->screen, INK_PLAIN, "Profile of ");
    summary_add_time(&tables->screen, profile);
    screen_end_line(&tables->screen);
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
        buffer_add_text(&tables->unseen, "CPU time");
        return;
    }
    tables_add_processes(tables, type);
    tables_add_functions(tables, type, "CPU", true);
    tables_add_inlining_hints(tables, type);
    tables_add_compilations(tables, type);
}

static void add_findings(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    tables_add_vitals(tables);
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
    if (tables->unseen.size) {
        screen_add_gap(&tables->screen);
        screen_print(&tables->screen, INK_PLAIN, "None seen: %s.", buffer_text(&tables->unseen));
        screen_end_line(&tables->screen);
    }
}

void summary_write(const struct profile *profile, const struct report_options *options,
                   struct buffer *out)
{
    struct tables tables = {.screen = screen_for(options)};
    int shown = type_shown(profile, options->type), only = options->type ? shown : -1;
    if (view_open(&tables.view, profile)) {
        add_heading(&tables, only);
        if (tables.view.is_foreign)
            tables_add_functions(&tables, (size_t)shown, type_name(profile, (size_t)shown), true);
        else
            add_findings(&tables, only);
        tables_add_coverage(&tables);
        screen_fit(&tables.screen);
        summary_add_notes(&tables.screen, profile, "Notes");
    }
    out->failed |= !tables.view.frames || tables.unseen.failed;
    screen_finish(&tables.screen, out);
    buffer_free(&tables.unseen);
    view_close(&tables.view);
}
