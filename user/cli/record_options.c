#include "cli/record_options.h"

#include "cli/values.h"

#include <getopt.h>
#include <limits.h>

enum {
    DEFAULT_FREQUENCY = 99,
    MAX_FREQUENCY = 10000,
    DEFAULT_STACK_ENTRIES = 32 * 1024,
    MAX_STACK_ENTRIES = 16 << 20,
    DEFAULT_RING_SIZE = 8 << 20,
    MIN_RING_SIZE = 64 << 10,
    MAX_RING_SIZE = 1 << 30,
    ALL_EVENTS = (1 << EVENT_COUNT) - 1,
};

enum {
    OPTION_COMM = 256,
    OPTION_CGROUP,
    OPTION_SYMBOL_PATH,
    OPTION_SYMBOL_CACHE,
    OPTION_NAMES,
    OPTION_MAX_STACKS,
    OPTION_BUFFER_SIZE,
};

static const struct option long_options[] = {
    {"duration", required_argument, NULL, 'd'},
    {"output", required_argument, NULL, 'o'},
    {"frequency", required_argument, NULL, 'F'},
    {"events", required_argument, NULL, 'e'},
    {"pid", required_argument, NULL, 'p'},
    {"comm", required_argument, NULL, OPTION_COMM},
    {"cgroup", required_argument, NULL, OPTION_CGROUP},
    {"symbol-path", required_argument, NULL, OPTION_SYMBOL_PATH},
    {"symbol-cache", required_argument, NULL, OPTION_SYMBOL_CACHE},
    {"names", required_argument, NULL, OPTION_NAMES},
    {"max-stacks", required_argument, NULL, OPTION_MAX_STACKS},
    {"buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE},
    {"help", no_argument, NULL, 'h'},
    {0},
};

/* Sets a bit for each of the names in a list. */
static bool read_names(const char *list, const char *const *names, size_t count, unsigned *bits)
{
    struct cursor cursor = cursor_over(span_from(list));
    do {
        struct cursor item = cursor_over(cursor_until(&cursor, ','));
        struct span name = cursor_line(&item);
        unsigned found = span_is(name, "all") ? (1U << count) - 1 : 0;
        for (size_t i = 0; i < count; i++)
            found |= (unsigned)span_is(name, names[i]) << i;
        if (!found)
            return false;
        *bits |= found;
    } while (cursor_left(&cursor));
    return true;
}

static bool read_events(const char *list, unsigned *events)
{
    static const char *const names[EVENT_COUNT] = {
        [EVENT_CPU] = "cpu", [EVENT_GC] = "gc", [EVENT_ALLOC] = "alloc"};
    return read_names(list, names, EVENT_COUNT, events) ||
           fail("bad --events '%s': use a list of cpu, gc and alloc, or all", list);
}

static bool read_sources(const char *list, unsigned *sources)
{
    static const char *const names[SOURCE_COUNT] = {[SOURCE_MEMORY] = "memory",
                                                    [SOURCE_IMAGE] = "image",
                                                    [SOURCE_R2RMAP] = "r2rmap",
                                                    [SOURCE_JITDUMP] = "jitdump",
                                                    [SOURCE_PERF_MAP] = "perfmap"};
    return read_names(list, names, SOURCE_COUNT, sources) ||
           fail(
               "bad --names '%s': use a list of memory, image, r2rmap, jitdump and perfmap, or all",
               list);
}

static bool read_pids(const char *list, struct scope *scope)
{
    struct cursor cursor = cursor_over(span_from(list));
    do {
        uint64_t pid = cursor_decimal(&cursor);
        if (pid == 0 || pid > INT_MAX)
            return fail("bad --pid '%s': use process ids, such as 1234 or 1234,5678", list);
        if (!VECTOR_PUSH(&scope->pids, (int)pid))
            return fail("out of memory");
        /* pidof separates them by blanks, and pgrep by lines. */
        if (!cursor_accept(&cursor, ","))
            cursor_accept(&cursor, "\n");
    } while (cursor_left(&cursor));
    return true;
}

static bool read_output(const char *path, struct record_options *options)
{
    static const char *const other_formats[] = {".html", ".folded", ".json", ".txt"};
    for (size_t i = 0; i < COUNT_OF(other_formats); i++)
        if (span_ends_with(span_from(path), other_formats[i]))
            return fail(
                "bad --output '%s': dotprof writes gzipped pprof; use a name such as profile.pb.gz",
                path);
    options->output = path;
    return true;
}

static bool read_ring_size(const char *text, uint32_t *ring_size)
{
    uint64_t size;
    if (!value_read_size(span_from(text), &size) || size < MIN_RING_SIZE || size > MAX_RING_SIZE)
        return fail("bad --buffer-size '%s': use a size from 64K to 1G, such as 32M", text);
    for (*ring_size = MIN_RING_SIZE; *ring_size < size;)
        *ring_size *= 2;
    return true;
}

static bool read_count(const char *name, const char *text, unsigned highest, unsigned *count)
{
    uint64_t number;
    if (!value_read_number(span_from(text), 1, highest, &number))
        return fail("bad --%s '%s': use a whole number from 1 to %u", name, text, highest);
    *count = (unsigned)number;
    return true;
}

static bool read_option(int option, const char *value, struct record_options *options)
{
    struct capture_options *capture = &options->capture;
    switch (option) {
    case 'd':
        return value_read_duration(span_from(value), &options->duration) ||
               fail("bad --duration '%s': use a time above zero, such as 30, 30s, 1.5m or 500ms",
                    value);
    case 'o':
        return read_output(value, options);
    case 'F':
        return read_count("frequency", value, MAX_FREQUENCY, &capture->frequency);
    case 'e':
        return read_events(value, &capture->events);
    case 'p':
        return read_pids(value, &capture->scope);
    case OPTION_COMM:
        return (capture->scope.names.count < MAX_SCOPE_NAMES &&
                VECTOR_PUSH(&capture->scope.names, value)) ||
               fail("too many --comm options: use at most %d", MAX_SCOPE_NAMES);
    case OPTION_CGROUP:
        return (options->cgroup_paths.count < MAX_SCOPE_CGROUPS &&
                VECTOR_PUSH(&options->cgroup_paths, value)) ||
               fail("too many --cgroup options: use at most %d", MAX_SCOPE_CGROUPS);
    case OPTION_SYMBOL_PATH:
        return VECTOR_PUSH(&capture->symbols.paths, value) || fail("out of memory");
    case OPTION_SYMBOL_CACHE:
        capture->symbols.cache = value;
        return true;
    case OPTION_NAMES:
        return read_sources(value, &capture->symbols.sources);
    case OPTION_MAX_STACKS:
        return read_count("max-stacks", value, MAX_STACK_ENTRIES, &capture->stack_entries);
    default:
        return read_ring_size(value, &capture->ring_size);
    }
}

static const char *long_name(int option)
{
    const struct option *known = long_options;
    while (known->name && known->val != option)
        known++;
    return known->name;
}

bool record_options_read(int count, char **arguments, struct record_options *options)
{
    *options = (struct record_options){.capture = {.frequency = DEFAULT_FREQUENCY,
                                                   .stack_entries = DEFAULT_STACK_ENTRIES,
                                                   .ring_size = DEFAULT_RING_SIZE,
                                                   .symbols.cache = "/var/cache/dotprof"},
                                       .output = "dotprof.pb.gz"};
    optind = 0;
    int first_unread = 1;
    for (int option;
         (option = getopt_long(count, arguments, "+:d:o:F:e:p:h", long_options, NULL)) != -1;
         first_unread = optind) {
        if (option == '?')
            return fail("unknown option '%s'; see dotprof --help", arguments[first_unread]);
        if (option == ':' || (option != 'h' && !optarg[0]))
            return fail("--%s needs a value; see dotprof --help",
                        long_name(option == ':' ? optopt : option));
        if (option == 'h')
            options->wants_help = true;
        else if (!read_option(option, optarg, options))
            return false;
    }
    if (first_unread < count && optind == first_unread)
        return fail("unexpected '%s'; to profile a command, put -- before it; see dotprof --help",
                    arguments[optind]);
    if (first_unread < count && optind == count)
        return fail("no command follows --");
    options->command = optind < count ? arguments + optind : NULL;
    if (!options->capture.events)
        options->capture.events = ALL_EVENTS;
    if (!options->capture.symbols.sources)
        options->capture.symbols.sources = (1 << SOURCE_COUNT) - 1;
    return true;
}

void record_options_free(struct record_options *options)
{
    scope_free(&options->capture.scope);
    VECTOR_FREE(&options->capture.symbols.paths);
    VECTOR_FREE(&options->cgroup_paths);
}
