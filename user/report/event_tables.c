#include "report/tables.h"

#include "model/event_table.h"

#include <math.h>

enum {
    DEFAULT_TYPES = 11, /* of a capture with the default events */
};

enum grouping {
    BY_REASON,
    BY_GENERATION,
    BY_CALLER,       /* and by the type that was allocated or thrown */
    BY_WAITING_CODE, /* without the label `wait`: the application's callers, then threads by name */
    BY_PAUSES,
    BY_ORIGIN, /* as BY_CALLER, with rethrows apart */
};

/* A sample type without a section gets a table of functions. */
struct section {
    const char *name, *title, *subject;
    enum value_id type;
    enum grouping grouping;
    const char *count_type, *counted; /* a second column; or NULL */
    const char *heap, *other_than;    /* only samples with this label, or without; or NULL */
    const char *exact_type;           /* which makes this section needless; or NULL */
};

static const struct section sections[] = {
    {"gcs_by_reason", "GCs by reason", "GCs", VALUE_GC_TRIGGERS, .grouping = BY_REASON},
    {"", "GCs by generation", "", VALUE_GCS, .grouping = BY_GENERATION},
    {"induced_gcs", "Induced GCs by caller", "induced GCs", VALUE_INDUCED_GCS,
     .grouping = BY_CALLER},
    {"", "", "GC pauses", VALUE_GC_PAUSE, BY_PAUSES, .count_type = "gc_pauses"},
    {"large_objects", "Large object heap allocations", "large objects", VALUE_LOH_SPACE, BY_CALLER,
     "loh_objects", .counted = "object", .other_than = "poh"},
    {"pinned_objects", "Pinned object heap allocations", NULL, VALUE_LOH_SPACE, BY_CALLER,
     "loh_objects", .counted = "object", .heap = "poh"},
    {"large_objects", "Large object heap allocations", "large objects", VALUE_ALLOC_SPACE,
     BY_CALLER, .heap = "loh", .exact_type = "loh_space"},
    {"allocations", "Allocations", "allocations", VALUE_ALLOC_SPACE, BY_CALLER,
     .count_type = "alloc_objects"},
    {"exceptions", "Exceptions", "exceptions", VALUE_EXCEPTIONS, .grouping = BY_ORIGIN},
    {"lock_waits", "Lock waits", "lock waits", VALUE_DELAY, BY_CALLER, "contentions",
     .counted = "wait"},
    {"off_cpu", "Off-CPU time, the application's code first", "off-CPU time", VALUE_OFF_CPU,
     .grouping = BY_WAITING_CODE},
};

static struct row_key key_of(const struct view *view, struct profile_sample sample,
                             enum grouping grouping)
{
    struct row_key key = process_key(view, sample);
    if (grouping == BY_REASON) {
        key.detail = view_label(view, sample, KEY_REASON).text;
        return key;
    }
    if (grouping == BY_GENERATION)
        return (struct row_key){.detail = view_label(view, sample, KEY_GENERATION).text};
    uint32_t caller = responsible_frame(view->frames, sample);
    if (grouping == BY_WAITING_CODE && view->frames[caller].kind != KIND_APPLICATION) {
        key.detail = view_label(view, sample, KEY_THREAD).text;
        key.tier = 1;
        return key;
    }
    key.detail = view_label(view, sample, KEY_TYPE).text;
    row_key_set_line(&key, view->profile, caller);
    return key;
}

/* Returns the total. */
static int64_t rank(const struct view *view, const struct section *section, size_t type,
                    int count_type, struct ranking *ranking)
{
    const struct profile *profile = view->profile;
    int64_t total = 0;
    SAMPLES_FOR_EACH (id, profile, type) {
        struct profile_sample sample = profile_sample(profile, id);
        const int64_t *values = profile_values(profile, id);
        const char *heap = profile_string(profile, view_label(view, sample, KEY_HEAP).text);
        if ((section->heap && strcmp(heap, section->heap) != 0) ||
            (section->other_than && strcmp(heap, section->other_than) == 0))
            continue;
        struct ranked_row *row =
            ranking_add(ranking, key_of(view, sample, section->grouping), values[type]);
        row->parts[0] += count_type >= 0 ? values[count_type] : 0;
        row->is_estimated |= view_label(view, sample, KEY_ESTIMATED).text != 0;
        add_magnitude(&total, values[type]);
    }
    ranking_sort(ranking);
    return total;
}

static bool was_traced(const struct profile *profile, const struct section *section)
{
    const char *subject = section->grouping == BY_PAUSES
                              ? STORED_SUBJECT_OF_PAUSES
                              : event_table[sample_types[section->type].event].stored_subject;
    VECTOR_FOR_EACH (id, &profile->comments) {
        struct span comment = span_from(profile_string(profile, *id));
        if (subject && span_starts_with(comment, UNTRACED_NOTE) &&
            span_contains(span_head(comment, span_find(comment, ":")), subject))
            return false;
    }
    return true;
}

static void add_section(struct tables *tables, const struct section *section, size_t type,
                        int count_type)
{
    struct ranking ranking = {0};
    int64_t total = rank(&tables->view, section, type, count_type, &ranking);
    /* The application's own waits matter, however much the idle threads sleep. */
    double first_tier = 0;
    VECTOR_FOR_EACH (row, &ranking.rows)
        first_tier += row->key.tier ? 0 : fabs((double)row->value);
    SCOPED_BUFFER(text);
    if (tables_skip_trivial(tables, section->subject ? section->subject : "pinned objects", type,
                            total)) {
        ranking.rows.count = 0;
    } else if (total) {
        buffer_printf(&text, "%s%s", section->title, tables_certainty(tables, type, &ranking));
        tables_start(tables, section->name, buffer_text(&text), type, total);
        screen_end_line(&tables->screen);
    } else if (section->subject && was_traced(tables->view.profile, section)) {
        tables_add_unseen(tables, section->subject);
    }
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, ranking.rows.count); i++) {
        const struct ranked_row *row = &ranking.rows.items[i];
        buffer_truncate(&text, 0);
        if (count_type >= 0)
            buffer_printf(&text, " %6lld %s%c", (long long)row->parts[0], section->counted,
                          row->parts[0] == 1 ? ' ' : 's');
        if (count_type >= 0)
            tables_add_number(tables, "count", row->parts[0]);
        if (row->key.tier)
            buffer_add_text(&text, "  threads named");
        double weight = row->key.tier ? 0.01 : (double)total / first_tier;
        tables_add_row(tables, row, type, total, buffer_text(&text), weight);
    }
    ranking.failed |= text.failed;
    tables_end(tables, &ranking);
}

/* One line, which goes with the table of reasons. */
static void add_generations(struct tables *tables, const struct section *section, size_t type)
{
    struct ranking ranking = {0};
    if (rank(&tables->view, section, type, -1, &ranking)) {
        screen_print(&tables->screen, INK_BOLD, "%s:", section->title);
        VECTOR_FOR_EACH (row, &ranking.rows) {
            const char *generation = profile_string(tables->view.profile, row->key.detail);
            screen_print(&tables->screen, INK_PLAIN, "%s %lld of gen %s",
                         row == ranking.rows.items ? "" : ",", (long long)row->value,
                         *generation ? generation : "?");
        }
        screen_end_line(&tables->screen);
    }
    tables_end(tables, &ranking);
}

static void add_exceptions(struct tables *tables, const struct section *section, size_t type)
{
    if (!tables_add_exception_origins(tables, type))
        add_section(tables, section, type, -1);
    if (tables->view.totals[type])
        tables_add_throwing_time(tables);
}

static int find_type(const struct profile *profile, const char *name)
{
    return name ? profile_find_type(profile, name) : -1;
}

/* False if the section has no table of its own, or the profile lacks the labels for that. */
static bool add_labelled(struct tables *tables, const struct section *section, size_t type)
{
    return section->type == VALUE_DELAY
               ? tables_add_locks(tables, type)
               : section->type == VALUE_OFF_CPU && tables_add_waits(tables, type);
}

/* Where many events crowd the screen, GCs that nobody induced and that hardly paused give way. */
static bool skips_gcs(struct tables *tables)
{
    const struct view *view = &tables->view;
    int pause = find_type(view->profile, "gc_pause"),
        induced = find_type(view->profile, "induced_gcs");
    return view->profile->type_count > DEFAULT_TYPES && pause >= 0 && induced >= 0 &&
           !view->totals[induced] &&
           tables_skip_trivial(tables, "GC pauses", (size_t)pause, view->totals[pause]);
}

static void add_by_grouping(struct tables *tables, const struct section *section, int type,
                            int count_type, int only)
{
    if (section->grouping == BY_PAUSES && tables->view.totals[type])
        tables_add_pauses(tables, (size_t)type);
    else if (section->grouping == BY_GENERATION)
        add_generations(tables, section, (size_t)type);
    else if (section->grouping == BY_ORIGIN)
        add_exceptions(tables, section, (size_t)type);
    else if (only >= 0 && only == count_type)
        add_section(tables, section, (size_t)count_type, -1);
    else if (!add_labelled(tables, section, (size_t)type))
        add_section(tables, section, (size_t)type, section->counted ? count_type : -1);
}

void tables_add_events(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    bool has_trivial_gcs = skips_gcs(tables);
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        int type = find_type(profile, sample_types[section->type].name);
        int count_type = find_type(profile, section->count_type);
        if (type < 0 || (only >= 0 && only != type && only != count_type) ||
            find_type(profile, section->exact_type) >= 0)
            continue;
        tables->is_shown[type] = true;
        if (count_type >= 0)
            tables->is_shown[count_type] = true;
        if (has_trivial_gcs && sample_types[section->type].event == EVENT_GC)
            continue;
        if (section->type == VALUE_DELAY && find_type(profile, "caused_delay") >= 0)
            tables->is_shown[find_type(profile, "caused_delay")] = true;
        if (section->type == VALUE_DELAY &&
            tables_skip_trivial(tables, section->subject, (size_t)type, tables->view.totals[type]))
            continue;
        add_by_grouping(tables, section, type, count_type, only);
    }
}
