#include "report/listing/listing.h"

#include "base/json_fields.h"
#include "base/text.h"
#include "model/event_table.h"
#include "model/wait_kind.h"
#include "report/filter.h"
#include "report/listing/source_file.h"
#include "report/quantity.h"
#include "report/ranking.h"
#include "report/summary.h"

#include <math.h>

enum {
    USUAL_METHODS = 5,
    CONTEXT_LINES = 3,
    MAX_COLUMNS = VALUE_COUNT + 1,
    SHARE_SCALE = 1000000,
};

struct column {
    size_t type;
    bool is_self;
};

/* A row's `kind` is its column. Those of the methods have no line. */
struct listing {
    struct view view;
    struct screen screen;
    struct buffer json;
    struct column columns[MAX_COLUMNS];
    size_t column_count;
    bool *is_wanted; /* by location */
    struct ranking methods, totals, lines;
};

/* NULL when out of memory. */
static bool *match_locations(const struct profile *profile, const char *pattern)
{
    struct filter filter = {0};
    size_t count = intern_count(&profile->locations);
    bool *is_wanted = filter_add_pattern(&filter, pattern, true) ? calloc(count + 1, 1) : NULL;
    for (uint32_t id = 1; is_wanted && id <= count; id++)
        is_wanted[id] = filter_focuses_on(&filter, frame_name(profile, id));
    filter_free(&filter);
    return is_wanted;
}

bool listing_has_method(const struct profile *profile, const char *pattern)
{
    bool *is_wanted = match_locations(profile, pattern), is_found = false;
    for (uint32_t id = 1; is_wanted && !is_found && id <= intern_count(&profile->samples); id++) {
        struct profile_sample sample = profile_sample(profile, id);
        for (size_t i = 0; i < sample.location_count && profile_sample_counts(profile, id); i++)
            for (uint32_t at = sample.locations[i]; at;
                 at = profile_location(profile, at).inlined_into)
                is_found |= is_wanted[at];
    }
    free(is_wanted);
    return is_found;
}

static void choose_columns(struct listing *listing)
{
    const struct profile *profile = listing->view.profile;
    const char *only = listing->screen.options->type;
    for (size_t type = 0; type < profile->type_count; type++) {
        const struct sample_type *known = sample_type_named(type_name(profile, type));
        bool is_shown = only || listing->view.is_foreign || !known
                            ? (int)type == type_shown(profile, only)
                            : known == &sample_types[event_table[known->event].leading];
        if (!is_shown || listing->column_count + 2 > MAX_COLUMNS)
            continue;
        listing->columns[listing->column_count++] = (struct column){type, false};
        if (!known || known->event == EVENT_CPU)
            listing->columns[listing->column_count++] = (struct column){type, true};
    }
}

/* Where a method calls itself, a sample counts once, at the innermost line. */
static void add_sample(struct listing *listing, uint32_t id, uint32_t *last_samples)
{
    const struct view *view = &listing->view;
    struct profile_sample sample = profile_sample(view->profile, id);
    if (wait_kind_named(view_text(view, sample, KEY_WAIT)) == WAIT_IDLE &&
        !listing->screen.options->type)
        return;
    FRAMES_FOR_EACH (location, view, sample) {
        uint32_t name = view->frames[location].name;
        if (!listing->is_wanted[location] || last_samples[name] == id)
            continue;
        last_samples[name] = id;
        for (uint32_t i = 0; i < listing->column_count; i++) {
            struct column column = listing->columns[i];
            int64_t value = profile_values(view->profile, id)[column.type];
            if (!value || (column.is_self && location != sample.locations[0]))
                continue;
            struct row_key key = {.kind = i};
            row_key_set_line(&key, view->profile, location);
            ranking_add(&listing->lines, key, value);
            ranking_add(&listing->totals, (struct row_key){.function = name, .kind = i}, value);
        }
    }
}

/* By the largest share that each has of any type. */
static void rank_methods(struct listing *listing)
{
    VECTOR_FOR_EACH (total, &listing->totals.rows) {
        int64_t whole = listing->view.totals[listing->columns[total->key.kind].type];
        int64_t share = (int64_t)(fabs((double)total->value) / (double)whole * SHARE_SCALE);
        struct ranked_row *method =
            ranking_add(&listing->methods, (struct row_key){.function = total->key.function}, 0);
        method->value = share > method->value ? share : method->value;
    }
    ranking_sort(&listing->methods);
}

struct method {
    uint32_t name;
    int64_t totals[MAX_COLUMNS];
    VECTOR(struct row_key) places; /* by file and line */
};

static int compare_places(const void *left, const void *right)
{
    const struct row_key *a = left, *b = right;
    return a->source != b->source ? COMPARE(b->source, a->source) : COMPARE(a->line, b->line);
}

static void gather(struct listing *listing, struct method *method)
{
    size_t kept = 0;
    for (uint32_t i = 0; i < listing->column_count; i++)
        method->totals[i] =
            ranking_find(&listing->totals, (struct row_key){.function = method->name, .kind = i})
                .value;
    VECTOR_FOR_EACH (row, &listing->lines.rows)
        if (row->key.function == method->name)
            listing->screen.text.failed |= !VECTOR_PUSH(&method->places, row->key);
    VECTOR_SORT(&method->places, compare_places);
    VECTOR_FOR_EACH (place, &method->places)
        if (!kept || compare_places(place, &method->places.items[kept - 1]) != 0)
            method->places.items[kept++] = *place;
    method->places.count = kept;
}

static const char *title_of(const struct listing *listing, size_t column)
{
    return listing->columns[column].is_self
               ? "self"
               : type_name(listing->view.profile, listing->columns[column].type);
}

static int width_of(const struct listing *listing, size_t column)
{
    size_t size = strnlen(title_of(listing, column), 40);
    return size > 9 ? (int)size + 2 : 11;
}

/* Adds it to the screen's line, and to the open object of the JSON. */
static void add_value(struct listing *listing, size_t column, int64_t value, int64_t total)
{
    const char *unit = type_unit(listing->view.profile, listing->columns[column].type);
    screen_print(&listing->screen,
                 value && value != total && value >= total / 4 ? INK_YELLOW : INK_PLAIN, "%*s",
                 width_of(listing, column), value ? quantity_of((double)value, unit).text : ".");
    if (value)
        json_add_signed_field(&listing->json, title_of(listing, column), value);
}

static void add_line(struct listing *listing, const struct method *method, struct row_key place,
                     const struct source_file *file)
{
    SCOPED_BUFFER(text);
    struct buffer *json = &listing->json;
    json_separate(json);
    buffer_add_byte(json, '{');
    for (place.kind = 0; place.kind < listing->column_count; place.kind++)
        if (method->totals[place.kind])
            add_value(listing, place.kind, ranking_find(&listing->lines, place).value,
                      method->totals[place.kind]);
    source_file_add_line(file, place.line, &text);
    if (place.line)
        screen_print(&listing->screen, INK_PLAIN, "%7u%s%s", place.line, text.size ? "  " : "",
                     buffer_text(&text));
    else
        screen_print(&listing->screen, INK_PLAIN,
                     "      ?  no line is known; the capture needs its PDB or debug file");
    screen_end_line(&listing->screen);
    json_add_text_field(json, "file", profile_string(listing->view.profile, place.source));
    json_add_number_field(json, "line", place.line);
    json_add_text_field(json, "source", buffer_text(&text));
    buffer_add_byte(json, '}');
    listing->screen.text.failed |= text.failed;
}

/* A file of another version would blame innocent lines, so one that is too short is not used. */
static void open_source(struct listing *listing, struct source_file *file, struct row_key last)
{
    struct screen *screen = &listing->screen;
    struct span path = intern_get(&listing->view.profile->strings, last.source);
    bool is_found = source_file_open(file, path, screen->options->source_path);
    screen->text.failed |= file->failed || file->path.failed;
    screen_print(screen, INK_PLAIN, "  ");
    text_add_printable(&screen->text, is_found ? buffer_span(&file->path) : path);
    if (!is_found)
        screen_print(screen, INK_PLAIN,
                     " is not here; for its text, give its directory with --source-path");
    else if (file->lines.count < last.line)
        screen_print(screen, INK_PLAIN, " is too short: it is not the version that was built");
    else
        screen_print(screen, INK_FAINT, ", as it is now");
    screen_end_line(screen);
    file->lines.count = file->lines.count < last.line ? 0 : file->lines.count;
}

static void add_file(struct listing *listing, const struct method *method,
                     const struct row_key *first, const struct row_key *end)
{
    struct source_file file = {0};
    uint64_t next = 0;
    if (first->source)
        open_source(listing, &file, end[-1]);
    uint64_t context = file.lines.count ? CONTEXT_LINES : 0;
    for (const struct row_key *place = first; place < end; place++) {
        uint64_t from = place->line > context ? place->line - context : place->line > 0,
                 to = context && place->line + context > file.lines.count ? file.lines.count
                                                                          : place->line + context;
        if (context && next && from > next) {
            screen_print(&listing->screen, INK_FAINT, "  ...");
            screen_end_line(&listing->screen);
        }
        struct row_key shown = *place;
        for (next = from > next ? from : next; next <= to; next++) {
            shown.line = (uint32_t)next;
            add_line(listing, method, shown, &file);
        }
    }
    source_file_free(&file);
}

static void add_method(struct listing *listing, uint32_t name)
{
    struct screen *screen = &listing->screen;
    struct method method = {.name = name};
    gather(listing, &method);
    screen_add_gap(screen);
    screen_print(screen, INK_BOLD, "%s", profile_string(listing->view.profile, name));
    screen_end_line(screen);
    json_separate(&listing->json);
    buffer_add_byte(&listing->json, '{');
    json_add_text_field(&listing->json, "function", profile_string(listing->view.profile, name));
    for (size_t i = 0; i < listing->column_count; i++)
        if (method.totals[i])
            screen_print(screen, INK_FAINT, "%*s", width_of(listing, i), title_of(listing, i));
    screen_end_line(screen);
    for (size_t i = 0; i < listing->column_count; i++)
        if (method.totals[i])
            add_value(listing, i, method.totals[i], method.totals[i]);
    screen_print(screen, INK_PLAIN, "  in all");
    screen_end_line(screen);
    buffer_add_text(&listing->json, ",\"lines\":[");
    for (size_t first = 0, end = 0; first < method.places.count; first = end) {
        while (end < method.places.count &&
               method.places.items[end].source == method.places.items[first].source)
            end++;
        add_file(listing, &method, &method.places.items[first], &method.places.items[end]);
    }
    buffer_add_text(&listing->json, "]}");
    VECTOR_FREE(&method.places);
}

static void add_methods(struct listing *listing)
{
    struct screen *screen = &listing->screen;
    size_t count = listing->methods.rows.count,
           limit = screen->options->top ? screen->options->top : USUAL_METHODS;
    screen_print(screen, INK_PLAIN, "Profile of ");
    summary_add_time(screen, listing->view.profile);
    screen_end_line(screen);
    summary_add_filter(screen);
    buffer_add_text(&listing->json, "{\"methods\":[");
    for (size_t i = 0; i < count && i < limit; i++)
        add_method(listing, listing->methods.rows.items[i].key.function);
    buffer_add_text(&listing->json, "]}\n");
    if (count && count <= limit)
        return;
    screen_add_gap(screen);
    if (count)
        screen_print(screen, INK_PLAIN, "%zu more methods match; --top %zu lists them all.",
                     count - limit, count);
    else
        screen_print(screen, INK_PLAIN,
                     "The methods that match have samples only of other types; "
                     "choose one with --type.");
    screen_end_line(screen);
}

void listing_write(const struct profile *profile, const struct report_options *options,
                   struct buffer *out)
{
    SCOPED_BUFFER(text);
    struct listing listing = {.screen = screen_for(options),
                              .is_wanted = match_locations(profile, options->list)};
    uint32_t *last_samples = calloc(intern_count(&profile->strings) + 1, sizeof(*last_samples));
    bool has_memory = view_open(&listing.view, profile) && listing.is_wanted && last_samples;
    if (has_memory) {
        choose_columns(&listing);
        for (uint32_t id = 1; id <= intern_count(&profile->samples); id++)
            add_sample(&listing, id, last_samples);
        rank_methods(&listing);
        add_methods(&listing);
    }
    screen_finish(&listing.screen, &text);
    buffer_add(out, buffer_span(options->is_json ? &listing.json : &text));
    out->failed |= !has_memory || text.failed || listing.json.failed || listing.methods.failed ||
                   listing.totals.failed || listing.lines.failed;
    ranking_free(&listing.methods);
    ranking_free(&listing.totals);
    ranking_free(&listing.lines);
    buffer_free(&listing.json);
    view_close(&listing.view);
    free(listing.is_wanted);
    free(last_samples);
}
