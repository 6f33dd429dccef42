#include "report/tables.h"

#include "profile/unwatched.h"

#include <math.h>

enum grouping {
    BY_REASON,
    BY_GENERATION,
    BY_CALLER,       /* and by the type that was allocated or thrown */
    BY_WAITING_CODE, /* the application's callers first, then idle threads by name */
    BY_PAUSES,
};

struct section {
    const char *title, *subject;
    const char *watched; /* what the capture must have watched to see it; or NULL */
    const char *type;
    enum grouping grouping;
    const char *count_type, *counted; /* a second column; or NULL */
    const char *heap;                 /* only samples with this label; or NULL */
    const char *exact_type;           /* which makes this section needless; or NULL */
};

static const struct section sections[] = {
    {"GCs by reason", "GCs", SUBJECT_GCS, "gc_triggers", BY_REASON, NULL, NULL, NULL, NULL},
    {"GCs by generation", "", NULL, "gcs", BY_GENERATION, NULL, NULL, NULL, NULL},
    {"Induced GCs by caller", "induced GCs", SUBJECT_GCS, "induced_gcs", BY_CALLER, NULL, NULL,
     NULL, NULL},
    {"", "GC pauses", SUBJECT_PAUSES, "gc_pause", BY_PAUSES, "gc_pauses", NULL, NULL, NULL},
    {"Large object heap allocations", "large objects", SUBJECT_LARGE_OBJECTS, "loh_space",
     BY_CALLER, "loh_objects", "object", NULL, NULL},
    {"Large object heap allocations", "large objects", SUBJECT_ALLOCATIONS, "alloc_space",
     BY_CALLER, NULL, NULL, "loh", "loh_space"},
    {"Allocations", "allocations", SUBJECT_ALLOCATIONS, "alloc_space", BY_CALLER, "alloc_objects",
     NULL, NULL, NULL},
    {"Exceptions", "exceptions", SUBJECT_EXCEPTIONS, "exceptions", BY_CALLER, NULL, NULL, NULL,
     NULL},
    {"Lock waits", "lock waits", SUBJECT_LOCK_WAITS, "delay", BY_CALLER, "contentions", "wait",
     NULL, NULL},
    {"Off-CPU time, the application's code first", "off-CPU time", NULL, "off_cpu", BY_WAITING_CODE,
     NULL, NULL, NULL, NULL},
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
    struct frame_facts caller =
        view->frames[responsible_frame_among(view->profile, view->frames, sample)];
    if (grouping == BY_WAITING_CODE && caller.kind != KIND_APPLICATION) {
        key.detail = view_label(view, sample, KEY_THREAD).text;
        key.tier = 1;
        return key;
    }
    key.detail = view_label(view, sample, KEY_TYPE).text;
    key.function = caller.name;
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
        if (section->heap && strcmp(heap, section->heap) != 0)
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

static const char *certainty(const char *type, const struct ranking *ranking)
{
    if (type_is_estimated(type))
        return ", estimated";
    VECTOR_FOR_EACH (row, &ranking->rows)
        if (row->is_estimated)
            return ", estimated where marked ~";
    return "";
}

static bool was_watched(const struct profile *profile, const struct section *section)
{
    VECTOR_FOR_EACH (id, &profile->comments) {
        struct span comment = span_from(profile_string(profile, *id));
        if (section->watched && span_starts_with(comment, UNWATCHED_COMMENT) &&
            span_contains(span_head(comment, span_find(comment, ":")), section->watched))
            return false;
    }
    return true;
}

static void add_unseen(struct tables *tables, const struct section *section)
{
    buffer_printf(&tables->unseen, "%s%s", tables->unseen.size ? ", " : "", section->subject);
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
    if (total) {
        buffer_printf(&text, "%s%s", section->title, certainty(section->type, &ranking));
        tables_start(tables, buffer_text(&text), type, total);
        screen_end_line(&tables->screen);
    } else if (was_watched(tables->view.profile, section)) {
        add_unseen(tables, section);
    }
    for (size_t i = 0; i < screen_row_limit(&tables->screen, USUAL_ROWS, ranking.rows.count); i++) {
        const struct ranked_row *row = &ranking.rows.items[i];
        buffer_truncate(&text, 0);
        if (count_type >= 0)
            buffer_printf(&text, " %6lld %s%c", (long long)row->parts[0], section->counted,
                          row->parts[0] == 1 ? ' ' : 's');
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

static int find_type(const struct profile *profile, const char *name)
{
    return name ? profile_find_type(profile, name) : -1;
}

void tables_add_events(struct tables *tables, int only)
{
    const struct profile *profile = tables->view.profile;
    for (const struct section *section = sections; section < sections + COUNT_OF(sections);
         section++) {
        int type = find_type(profile, section->type);
        int count_type = find_type(profile, section->count_type);
        if (type < 0 || (only >= 0 && only != type && only != count_type) ||
            find_type(profile, section->exact_type) >= 0)
            continue;
        tables->is_shown[type] = true;
        if (count_type >= 0)
            tables->is_shown[count_type] = true;
        if (section->grouping == BY_PAUSES && tables->view.totals[type])
            tables_add_pauses(tables, (size_t)type);
        else if (section->grouping == BY_GENERATION)
            add_generations(tables, section, (size_t)type);
        else if (only >= 0 && only == count_type)
            add_section(tables, section, (size_t)count_type, -1);
        else
            add_section(tables, section, (size_t)type, section->counted ? count_type : -1);
    }
}
