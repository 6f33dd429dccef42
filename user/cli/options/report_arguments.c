#include "cli/options/report_arguments.h"

#include "base/cursor.h"
#include "base/values.h"
#include "cli/options/app_prefixes.h"
#include "cli/options/label_selection.h"
#include "cli/options/suggestion.h"
#include "model/event_table.h"
#include "profile/ownership.h"
#include "report/view.h"

enum {
    MAX_ROWS = 1000000,
};

void report_arguments_free(struct report_arguments *arguments)
{
    filter_free(&arguments->filter);
    intern_free(&arguments->app_prefixes);
    buffer_free(&arguments->selection);
}

/* Takes note of an option that chooses samples. */
static struct report_arguments *selecting(void *target, const char *option, const char *value)
{
    struct report_arguments *arguments = target;
    const char *quote = strpbrk(value, " (){}[]|*$") ? "'" : "";
    buffer_printf(&arguments->selection, "%s--%s %s%s%s", arguments->selection.size ? " " : "",
                  option, quote, value, quote);
    arguments->report.filter = buffer_text(&arguments->selection);
    return arguments;
}

static bool read_type(const char *name, void *target)
{
    ((struct report_arguments *)target)->report.type = name;
    return true;
}

static bool read_pids(const char *list, void *target)
{
    struct filter *filter = &selecting(target, "pid", list)->filter;
    for (struct cursor cursor = cursor_over(span_from(list)); cursor_left(&cursor);) {
        uint64_t pid;
        if (!value_read_number(cursor_until(&cursor, ','), 1, INT32_MAX, &pid))
            return fail("bad --pid '%s': use process ids, such as 1234 or 1234,5678", list);
        if (!VECTOR_PUSH(&filter->pids, (int64_t)pid))
            return fail("out of memory");
    }
    return true;
}

static bool read_focus(const char *pattern, void *target)
{
    struct report_arguments *arguments = selecting(target, "focus", pattern);
    return filter_add_pattern(&arguments->filter, pattern, true) || fail("out of memory");
}

static bool read_ignore(const char *pattern, void *target)
{
    struct report_arguments *arguments = selecting(target, "ignore", pattern);
    return filter_add_pattern(&arguments->filter, pattern, false) || fail("out of memory");
}

static bool read_label(const char *text, void *target)
{
    return label_selection_read(&selecting(target, "label", text)->filter.labels, text);
}

static bool read_from(const char *text, void *target)
{
    return moment_read(span_from(text), &selecting(target, "from", text)->range.from) ||
           fail("bad --from '%s': use a time such as " MOMENT_EXAMPLES, text);
}

static bool read_to(const char *text, void *target)
{
    return moment_read(span_from(text), &selecting(target, "to", text)->range.to) ||
           fail("bad --to '%s': use a time such as " MOMENT_EXAMPLES, text);
}

static bool read_app(const char *text, void *target)
{
    return app_prefixes_read(&((struct report_arguments *)target)->app_prefixes, text);
}

static bool read_json(const char *nothing, void *target)
{
    (void)nothing;
    return ((struct report_arguments *)target)->report.is_json = true;
}

static bool read_top(const char *text, void *target)
{
    uint64_t top;
    if (!value_read_number(span_from(text), 1, MAX_ROWS, &top))
        return fail("bad --top '%s': use a whole number from 1 to %d", text, MAX_ROWS);
    ((struct report_arguments *)target)->report.top = top;
    return true;
}

const struct option_spec selection_option_specs[] = {
    {"type", 't', "TYPE", "show only this sample type, such as cpu, alloc_space or exceptions",
     read_type,
     "samples cpu gc_triggers induced_gcs gcs gc_pauses gc_pause alloc_objects alloc_space "
     "loh_objects loh_space exceptions contentions delay caused_delay off_cpu await_time "
     "inuse_objects inuse_space uncollected_space resident_space heap_objects heap_space "
     "heap_growth"},
    {"pid", 'p', "N[,N]", "only these processes", read_pids, NULL},
    {"label", 0, "KEY=VALUE",
     "only samples with this label, such as endpoint='GET /orders/{id}'; repeatable", read_label,
     NULL},
    {"focus", 0, "PATTERN",
     "keep only stacks with a function, library or type that contains this text or matches this "
     "regular expression; repeatable",
     read_focus, NULL},
    {"ignore", 0, "PATTERN", "leave out the stacks that match; repeatable", read_ignore, NULL},
    {"from", 0, "TIME", "only from this time on: " MOMENT_EXAMPLES, read_from, NULL},
    {"to", 0, "TIME", "only up to this time", read_to, NULL},
    {"app", 0, "PREFIX", APP_HELP, read_app, NULL},
    {0},
};

_Static_assert(offsetof(struct report_arguments, output) == 0, "output's readers get the whole");

const struct option_spec layout_option_specs[] = {
    {"output", 'o', "FILE",
     "write to this file, not to standard output; an ending such as .html chooses the format",
     output_read_path, NULL},
    {"format", 'f', "FORMAT", "one of:" FORMAT_NAMES " (default: text); diff cannot write pprof",
     output_read_format, &FORMAT_NAMES[1]},
    {"top", 'n', "N", "rows in each table of the text (default: as many as fit a screen)", read_top,
     NULL},
    {"json", 0, NULL, "the findings and the tables as JSON, in place of the text", read_json, NULL},
    {0},
};

static bool refuse_type(const char *type, const char *name, const struct profile *profile)
{
    SCOPED_BUFFER(types);
    struct suggestion suggestion = suggestion_for(span_from(type));
    for (size_t i = 0; i < profile->type_count; i++) {
        buffer_printf(&types, "%s%s", i ? ", " : "", type_name(profile, i));
        suggestion_offer(&suggestion, span_from(type_name(profile, i)));
    }
    if (suggestion.best.size)
        return fail("'%s' has no sample type '%s'; did you mean %.*s? It has %s", name, type,
                    SPAN_ARGS(suggestion.best), buffer_text(&types));
    return fail("'%s' has no sample type '%s'; it has %s", name, type, buffer_text(&types));
}

/* Another program's profile may have types that differ only in case, so this is a second try. */
static const char *usual_spelling(const char *type)
{
    for (size_t i = 0; i < VALUE_COUNT; i++)
        if (value_is(span_from(type), sample_types[i].name))
            return sample_types[i].name;
    return type;
}

bool report_check_usage(struct report_arguments *arguments)
{
    struct output_choice *output = &arguments->output;
    const struct report_options *report = &arguments->report;
    if (!report->is_json && !report->list)
        return true;
    enum report_format named = output_format(output, FORMAT_TEXT);
    bool is_json_name = report->is_json && !output->has_format && named == FORMAT_SPEEDSCOPE;
    if (named != FORMAT_TEXT && !is_json_name)
        return fail("%s takes the place of the text, and cannot be written as %s",
                    report->list ? "--list" : "--json", formats[named].name);
    output->format = FORMAT_TEXT;
    output->has_format = true;
    return true;
}

/* A prefix that matches nothing is taken for a mistake. */
static bool apply_app(const struct intern *prefixes, const char *name, struct profile *profile)
{
    profile->app_prefixes.count = 0;
    VECTOR_FOR_EACH (prefix, &prefixes->keys)
        if (!ownership_add_prefix(profile, *prefix))
            return fail("out of memory");
    for (uint32_t id = 1; id <= intern_count(&profile->locations); id++)
        if (frame_facts_of(profile, id).kind == KIND_APPLICATION)
            return true;
    return fail("no assembly or managed method in '%s' starts as --app says; dotprof report --top "
                "100 lists the methods",
                name);
}

bool report_select(struct report_arguments *arguments, const char *name, struct profile *profile)
{
    const char *type = arguments->report.type;
    if (type && profile_find_type(profile, type) < 0)
        type = arguments->report.type = usual_spelling(type);
    if (type && profile_find_type(profile, type) < 0)
        return refuse_type(type, name, profile);
    if (intern_count(&arguments->app_prefixes) &&
        !apply_app(&arguments->app_prefixes, name, profile))
        return false;
    if (!filter_is_empty(&arguments->filter) &&
        !filter_apply(&arguments->filter, profile, &arguments->kept))
        return fail("out of memory");
    int64_t totals[MAX_SAMPLE_TYPES];
    bool has_negatives;
    if (!profile_totals(profile, totals, &has_negatives))
        return fail("the values of the files add up to more than 63 bits");
    if (has_negatives && !formats[output_format(&arguments->output, FORMAT_TEXT)].has_signs)
        say("'%s' has negative values, which cannot be drawn and are left out; the text has them",
            name);
    return true;
}

bool report_check_selection(const struct report_arguments *arguments)
{
    const struct filter *filter = &arguments->filter;
    if (arguments->kept || filter_is_empty(filter))
        return true;
    if (!label_selection_check(&filter->labels))
        return false;
    VECTOR_FOR_EACH (pattern, &filter->focus)
        if (!pattern->regex)
            return fail("no sample matches; --focus '%s' was taken as plain text, not as a "
                        "regular expression",
                        pattern->text);
    return fail("no sample is left by%s%s%s%s; dotprof report --top 100 lists the processes and "
                "functions",
                filter->pids.count ? " --pid" : "",
                filter->labels.conditions.count ? " --label" : "",
                filter->focus.count ? " --focus" : "", filter->ignore.count ? " --ignore" : "");
}

bool report_open_output(struct report_arguments *arguments, struct output *output)
{
    if (!output_open(output, arguments->output.path,
                     output_format(&arguments->output, FORMAT_TEXT)))
        return false;
    output_suit_terminal(output->stream, &arguments->report);
    return true;
}

bool report_deliver(struct output *output, const struct buffer *bytes)
{
    return bytes->failed ? fail("out of memory") : output_write(output, buffer_span(bytes));
}
