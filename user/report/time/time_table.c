/* Says when the bursts and the long pauses were. */
#include "report/tables.h"

#include "base/clock.h"
#include "base/json_fields.h"
#include "profile/timeline.h"
#include "report/time/bursts.h"
#include "report/time/range.h"

#define LONG_PAUSE (50 * MILLISECOND)

struct incident {
    uint64_t start;
    int64_t end, value;
    size_t type;
    double usual; /* of a burst, for each second; negative for a pause */
    struct row_key key;
};

struct incidents {
    VECTOR(struct incident) all;
    size_t more_pauses;
    bool failed;
};

static void add_bursts(struct incidents *incidents, const struct view *view, size_t type)
{
    struct bursts bursts = {0};
    bursts_find(&bursts, view, type);
    VECTOR_FOR_EACH (burst, &bursts.all)
        bursts.failed |= !VECTOR_PUSH(
            &incidents->all, (struct incident){(uint64_t)burst->start, burst->end, burst->value,
                                               type, burst->usual, burst->suspect.key});
    incidents->failed |= bursts.failed;
    VECTOR_FREE(&bursts.all);
}

/* Whoever happens to start a GC is innocent, unless they ask for it. */
static struct incident pause_in(const struct view *view, const struct timeline_cell *cell,
                                size_t type)
{
    struct profile_sample sample = profile_sample(view->profile, cell->sample);
    int64_t length = view_label(view, sample, KEY_PAUSE).number;
    struct incident pause = {
        (uint64_t)cell->time,     wrapping_sum(cell->time, length), length, type, -1,
        process_key(view, sample)};
    pause.key.detail = view_label(view, sample, KEY_REASON).text;
    if (span_starts_with(view_text(view, sample, KEY_REASON), "induced"))
        row_key_set_line(&pause.key, view->profile, responsible_frame(view->frames, sample));
    return pause;
}

static void add_pauses(struct incidents *incidents, const struct tables *tables, size_t type)
{
    const struct view *view = &tables->view;
    int counts = profile_find_type(view->profile, "gc_pauses");
    struct ranking cells = {0};
    CELLS_FOR_EACH (cell, view->profile) {
        int64_t length =
            (int)cell->type == counts && cell->value > 0
                ? view_label(view, profile_sample(view->profile, cell->sample), KEY_PAUSE).number
                : 0;
        if (length >= LONG_PAUSE)
            ranking_add(&cells, (struct row_key){.pid = cell - view->profile->timeline.cells.items},
                        length)
                ->parts[0] = -cell->time;
    }
    ranking_sort(&cells);
    size_t count = screen_row_limit(&tables->screen, USUAL_ROWS, cells.rows.count);
    for (size_t i = 0; i < count; i++)
        cells.failed |= !VECTOR_PUSH(
            &incidents->all,
            pause_in(view, &view->profile->timeline.cells.items[cells.rows.items[i].key.pid],
                     type));
    incidents->more_pauses = cells.rows.count - count;
    incidents->failed |= cells.failed;
    ranking_free(&cells);
}

static void add_rate(struct buffer *out, const struct profile *profile, size_t type, double rate)
{
    const char *unit = type_unit(profile, type);
    if (strcmp(unit, "nanoseconds") == 0)
        buffer_printf(out, "%.1f", rate / SECOND);
    else
        buffer_printf(out, "%s/s", quantity_of(rate, unit).text);
}

static void describe(struct buffer *out, const struct profile *profile,
                     const struct incident *incident)
{
    const char *name = type_name(profile, incident->type);
    double seconds = (double)(incident->end - (int64_t)incident->start) / SECOND;
    if (incident->usual < 0) {
        buffer_printf(out, "GC pause of %s", time_of(incident->value).text);
        return;
    }
    bool is_cpu = strcmp(name, "cpu") == 0, is_lock = strcmp(name, "delay") == 0;
    buffer_printf(out, "%s burst for %s: ",
                  is_cpu                            ? "CPU"
                  : is_lock                         ? "Lock"
                  : strcmp(name, "exceptions") == 0 ? "Exception"
                                                    : "Allocation",
                  time_of(incident->end - (int64_t)incident->start).text);
    add_rate(out, profile, incident->type, (double)incident->value / seconds);
    buffer_printf(out, "%s, usually ", is_cpu ? " cores" : is_lock ? " threads wait" : "");
    add_rate(out, profile, incident->type, incident->usual);
}

static void add_incident(struct tables *tables, const struct incident *incident)
{
    const struct profile *profile = tables->view.profile;
    int64_t start = (int64_t)incident->start > profile->start_time ? (int64_t)incident->start
                                                                   : profile->start_time;
    SCOPED_BUFFER(figures);
    buffer_printf(&figures, "%10.1f s  %s  ", (double)(start - profile->start_time) / SECOND,
                  time_of_day(start).text);
    describe(&figures, profile, incident);
    tables_add_text(tables, "kind", incident->usual < 0 ? "pause" : "burst");
    tables_add_text(tables, "type", type_name(profile, incident->type));
    tables_add_number(tables, "from_ns", start - profile->start_time);
    tables_add_number(tables, "to_ns", wrapping_sum(incident->end, -profile->start_time));
    tables_add_number(tables, "value", incident->value);
    tables_add_line(tables, incident->key,
                    (struct screen_row){buffer_text(&figures), .weight = 30});
    tables->screen.text.failed |= figures.failed;
}

void tables_add_times(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    struct incidents incidents = {0};
    for (size_t type = 0; profile_has_timeline(profile) && type < profile->type_count; type++) {
        if (only >= 0 && (size_t)only != type)
            continue;
        add_bursts(&incidents, &tables->view, type);
        if (strcmp(type_name(profile, type), "gc_pause") == 0)
            add_pauses(&incidents, tables, type);
    }
    VECTOR_SORT(&incidents.all, compare_first_u64);
    if (incidents.all.count) {
        tables_start_plain(tables, "times", "Bursts and long pauses");
        screen_print(&tables->screen, INK_PLAIN, " in steps of %s",
                     time_of(profile->timeline.step).text);
        if (incidents.more_pauses)
            screen_print(&tables->screen, INK_PLAIN, "; %zu shorter pauses of over %s are left out",
                         incidents.more_pauses, time_of(LONG_PAUSE).text);
        screen_end_line(&tables->screen);
    }
    VECTOR_FOR_EACH (incident, &incidents.all)
        add_incident(tables, incident);
    tables->screen.text.failed |= incidents.failed;
    VECTOR_FREE(&incidents.all);
}
