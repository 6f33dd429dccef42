#include "cli/options/report_arguments.h"

#include "base/cursor.h"
#include "cli/options/label_selection.h"
#include "cli/options/suggestion.h"
#include "cli/options/values.h"
#include "model/event_table.h"
#include "profile/merge.h"
#include "profile/pprof_reader.h"
#include "report/view.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_ROWS = 1000000,
    READ_SIZE = 256 << 10,
};

static bool read_type(const char *name, void *target)
{
    ((struct report_arguments *)target)->report.type = name;
    return true;
}

static bool read_pids(const char *list, void *target)
{
    struct filter *filter = &((struct report_arguments *)target)->filter;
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
    struct report_arguments *arguments = target;
    return filter_add_pattern(&arguments->filter, pattern, true) || fail("out of memory");
}

static bool read_ignore(const char *pattern, void *target)
{
    struct report_arguments *arguments = target;
    return filter_add_pattern(&arguments->filter, pattern, false) || fail("out of memory");
}

static bool read_label(const char *text, void *target)
{
    return label_selection_read(&((struct report_arguments *)target)->filter.labels, text);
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
    {0},
};

/* Pipes too, so that a profile can come from curl or ssh. */
static int read_whole(int fd, struct buffer *bytes)
{
    struct stat status;
    if (fstat(fd, &status) == 0 && status.st_size > MAX_PPROF_SIZE)
        return -EFBIG;
    while (bytes->size <= MAX_PPROF_SIZE) {
        char *room = buffer_reserve(bytes, READ_SIZE);
        ssize_t got = room ? read(fd, room, READ_SIZE) : -1;
        if (got <= 0)
            return !room ? -ENOMEM : got < 0 ? -errno : 0;
        buffer_commit(bytes, (size_t)got);
    }
    return -EFBIG;
}

static bool read_profile(const char *path, struct profile *profile)
{
    SCOPED_BUFFER(bytes);
    SCOPED_FD fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                          : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    int error = fd < 0 ? -errno : read_whole(fd, &bytes);
    if (error == -EFBIG)
        return fail("'%s' is larger than 1 GiB, which is the limit", path);
    if (error)
        return fail("cannot read '%s': %s", path, strerror(-error));
    const char *fault = pprof_read(buffer_span(&bytes), profile);
    if (!fault && !profile->type_count)
        fault = "has no sample types";
    return !fault || fail("'%s' %s", path, fault);
}

struct interval {
    uint64_t start, end;
};

/* The time that any of them covers. */
static int64_t covered_time(struct interval *intervals, size_t count)
{
    qsort(intervals, count, sizeof(*intervals), compare_first_u64);
    uint64_t covered = 0, reached = 0;
    for (struct interval *each = intervals; each < intervals + count; each++) {
        if (each->end > reached) {
            covered += each->end - (each->start > reached ? each->start : reached);
            reached = each->end;
        }
    }
    return covered < LATEST_TIME ? (int64_t)covered : LATEST_TIME;
}

bool report_load(char *const *paths, size_t count, struct profile *profile)
{
    struct interval *intervals = calloc(count, sizeof(*intervals));
    bool is_done = intervals || fail("out of memory"), are_dated = true;
    for (size_t i = 0; is_done && i < count; i++) {
        struct profile more = {0}, *read = i ? &more : profile;
        is_done = read_profile(paths[i], read);
        intervals[i] = (struct interval){read->start_time, profile_end_time(read)};
        are_dated &= read->start_time != 0;
        if (is_done && i && !profile_merge(profile, &more))
            is_done = fail("cannot add '%s' to the files before it: together they exceed the "
                           "memory, %d sample types or 63 bits",
                           paths[i], MAX_SAMPLE_TYPES);
        profile_free(&more);
    }
    /* Merging two at a time cannot tell whether a third falls in their gap. */
    if (is_done && are_dated)
        profile->duration = covered_time(intervals, count);
    free(intervals);
    return is_done;
}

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

bool report_select(struct report_arguments *arguments, const char *name, struct profile *profile)
{
    const char *type = arguments->report.type;
    if (type && profile_find_type(profile, type) < 0)
        type = arguments->report.type = usual_spelling(type);
    if (type && profile_find_type(profile, type) < 0)
        return refuse_type(type, name, profile);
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
