#include "report/summary.h"

#include "base/text.h"
#include "report/frame_kind.h"
#include "report/ranking.h"

enum {
    MAX_COMMENTS = 12,
};

enum row_part {
    ROW_LEAF = 1,
    ROW_CALLER = 2,
    ROW_TYPE = 4,
    ROW_REASON = 8,
    ROW_PROCESS = 16,
    ROW_ACTIVITY = 32,
};

struct section {
    const char *title, *sample_type;
    const char *heap; /* only samples with this label; or NULL */
    unsigned parts;   /* enum row_part */
    size_t rows;
};

static const struct section sections[] = {
    {"CPU by process", "cpu", NULL, ROW_PROCESS, 5},
    {"CPU by activity", "cpu", NULL, ROW_ACTIVITY, 5},
    {"CPU by function, self time", "cpu", NULL, ROW_LEAF, 10},
    {"GCs by reason", "gc_triggers", NULL, ROW_REASON | ROW_PROCESS, 5},
    {"Induced GCs by caller", "induced_gcs", NULL, ROW_CALLER | ROW_PROCESS, 5},
    {"Allocations, estimated", "alloc_space", NULL, ROW_TYPE | ROW_CALLER | ROW_PROCESS, 5},
    {"Large object heap allocations, estimated", "alloc_space", "loh",
     ROW_TYPE | ROW_CALLER | ROW_PROCESS, 5},
};

static void describe(struct buffer *row, const struct profile *profile,
                     struct profile_sample sample, unsigned parts)
{
    if (parts & ROW_TYPE)
        buffer_printf(row, "%s  from  ", profile_label_text(profile, sample, "type"));
    if (parts & ROW_ACTIVITY)
        buffer_add_text(row, activity_of(profile, sample));
    if (parts & ROW_REASON)
        buffer_add_text(row, profile_label_text(profile, sample, "reason"));
    if (parts & ROW_LEAF && sample.location_count)
        buffer_add_text(row, frame_name(profile, sample.locations[0]));
    if (parts & ROW_CALLER)
        buffer_add_text(row, frame_name(profile, responsible_frame(profile, sample)));
    if (parts & ROW_PROCESS)
        buffer_printf(row, "%s%s (pid %lld)", row->size ? "  in  " : "",
                      profile_label_text(profile, sample, "process"),
                      (long long)profile_find_label(profile, sample, "pid").number);
}

static void add_quantity(struct buffer *out, const char *unit, int64_t value)
{
    if (strcmp(unit, "nanoseconds") == 0)
        text_add_duration(out, value);
    else if (strcmp(unit, "bytes") == 0)
        text_add_bytes(out, value);
    else
        buffer_printf(out, "%lld", (long long)value);
}

static void add_rows(struct buffer *out, const struct ranking *ranking, const char *unit,
                     size_t limit)
{
    for (size_t i = 0; i < ranking->rows.count && i < limit; i++) {
        const struct ranked_row *row = &ranking->rows.items[i];
        SCOPED_BUFFER(quantity);
        add_quantity(&quantity, unit, row->value);
        buffer_printf(out, "%12s %5.1f%%  %s\n", buffer_text(&quantity),
                      100.0 * (double)row->value / (double)ranking->total, row->text);
    }
}

static void add_section(struct buffer *out, const struct profile *profile,
                        const struct section *section)
{
    int type = profile_find_type(profile, section->sample_type);
    if (type < 0)
        return;
    struct ranking ranking = {0};
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        int64_t value = profile_values(profile, id)[type];
        if (!value || (section->heap &&
                       strcmp(profile_label_text(profile, sample, "heap"), section->heap) != 0))
            continue;
        SCOPED_BUFFER(row);
        describe(&row, profile, sample, section->parts);
        ranking_add(&ranking, buffer_span(&row), value);
        out->failed |= row.failed || ranking.failed;
    }
    ranking_sort(&ranking);
    const char *unit = profile_string(profile, profile->types[type].unit);
    buffer_printf(out, "\n%s: ", section->title);
    if (ranking.total)
        add_quantity(out, unit, ranking.total);
    buffer_add_text(out, ranking.total ? "\n" : "none seen\n");
    add_rows(out, &ranking, unit, section->rows);
    ranking_free(&ranking);
}

struct share {
    int64_t part, whole;
};

static void count_share(struct share *share, bool is_part, int64_t weight)
{
    share->whole += weight;
    share->part += is_part ? weight : 0;
}

/* Rounded down, so that 100% means all. */
static double percent(struct share share)
{
    return (double)(int64_t)(1000.0 * (double)share.part / (double)share.whole) / 10;
}

/* A CPU stack counts as often as it was sampled, any other once. */
static void add_coverage(struct buffer *out, const struct profile *profile)
{
    struct share all = {0}, managed = {0}, whole = {0};
    struct ranking unnamed = {0};
    int samples = profile_find_type(profile, "samples");
    for (uint32_t id = 1; id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        int64_t weight = samples >= 0 && profile_values(profile, id)[samples]
                             ? profile_values(profile, id)[samples]
                             : 1;
        size_t count = sample.location_count;
        bool is_truncated =
            count && strcmp(frame_name(profile, sample.locations[count - 1]), "[truncated]") == 0;
        count_share(&whole, !is_truncated, weight);
        for (size_t i = 0; i < count - is_truncated; i++) {
            bool is_named = frame_is_named(profile, sample.locations[i]);
            count_share(&all, is_named, weight);
            if (!is_named && frame_is_in_native_file(profile, sample.locations[i]))
                ranking_add(&unnamed, span_from(frame_name(profile, sample.locations[i])), weight);
            count_share(&managed, is_named,
                        frame_is_managed(profile, sample.locations[i]) ? weight : 0);
        }
    }
    if (!all.whole)
        return;
    buffer_printf(out, "\nFrames named: %.1f%% of all", percent(all));
    if (managed.whole)
        buffer_printf(out, ", %.1f%% of managed", percent(managed));
    buffer_printf(out, ". Whole stacks: %.1f%%.\n", percent(whole));
    ranking_sort(&unnamed);
    if (unnamed.rows.count)
        buffer_printf(out,
                      "Most unnamed native frames are in %s; put its debug file, or a symbol "
                      "server, on --symbol-path.\n",
                      unnamed.rows.items[0].text);
    ranking_free(&unnamed);
}

void summary_write(const struct profile *profile, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        add_section(out, profile, &sections[i]);
    add_coverage(out, profile);
    if (profile->comments.count)
        buffer_add_text(out, "\nNotes\n");
    for (size_t i = 0; i < profile->comments.count && i < MAX_COMMENTS; i++)
        buffer_printf(out, "  - %s\n", profile_string(profile, profile->comments.items[i]));
    if (profile->comments.count > MAX_COMMENTS)
        buffer_printf(out, "  - and %zu more; `go tool pprof -comments` lists them all\n",
                      profile->comments.count - MAX_COMMENTS);
}
