#include "cli/options/capture_arguments.h"

#include "base/clock.h"
#include "base/values.h"
#include "cli/options/app_prefixes.h"
#include "cli/options/capture_sizes.h"

#include <unistd.h>

#define DEFAULT_OVERHEAD_LIMIT 0.02
#define DEFAULT_SYMBOL_WAIT (1200 * MILLISECOND)

#define EVENT_ITEM(id, name, ...) #name ", "
#define EVENT_CHOICE(id, name, ...) #name " "
#define EVENT_LIST "a list of " EVENT_TABLE(EVENT_ITEM) "or all"
#define SOURCE_ITEM(id, name) name ", "
#define SOURCE_CHOICE(id, name) name " "
#define SOURCE_LIST "a list of " NAME_SOURCES(SOURCE_ITEM) "or all"

enum {
    DEFAULT_FREQUENCY = 99,
    JIT_FREQUENCY = 999, /* most methods take less than a millisecond to compile */
    MAX_FREQUENCY = 10000,
    MAX_STACK_ENTRIES = 16 << 20,
    MAX_SLEEPER_ENTRIES = 4 << 20,
    MIN_RING_SIZE = 64 << 10,
    MAX_RING_SIZE = 1 << 30,
};

/* Sets a bit for each of the names in a list. */
static bool read_names(const char *list, const char *const *names, size_t count, unsigned *bits)
{
    struct cursor cursor = cursor_over(span_from(list));
    do {
        struct cursor item = cursor_over(cursor_until(&cursor, ','));
        struct span name = cursor_line(&item);
        unsigned found = value_is(name, "all") ? (1U << count) - 1 : 0;
        for (size_t i = 0; i < count; i++)
            found |= (unsigned)value_is(name, names[i]) << i;
        if (!found)
            return false;
        *bits |= found;
    } while (cursor_left(&cursor));
    return true;
}

static bool read_events(const char *list, void *target)
{
    struct capture_options *options = target;
    return read_names(list, event_names, EVENT_COUNT, &options->events) ||
           fail("bad --events '%s': use " EVENT_LIST, list);
}

static bool read_sources(const char *list, void *target)
{
    struct capture_options *options = target;
    return read_names(list, source_names, SOURCE_COUNT, &options->symbols.sources) ||
           fail("bad --names '%s': use " SOURCE_LIST, list);
}

static bool read_ring_size(const char *text, void *target)
{
    uint32_t *ring_size = &((struct capture_options *)target)->ring_size;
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

static bool read_frequency(const char *text, void *target)
{
    uint64_t hertz;
    if (!value_read_frequency(span_from(text), &hertz) || hertz > MAX_FREQUENCY)
        return fail("bad --frequency '%s': use a whole number from 1 to %d", text, MAX_FREQUENCY);
    ((struct capture_options *)target)->frequency = (unsigned)hertz;
    return true;
}

static bool read_stack_entries(const char *text, void *target)
{
    struct capture_options *options = target;
    return read_count("max-stacks", text, MAX_STACK_ENTRIES, &options->stack_entries);
}

static bool read_sleeper_entries(const char *text, void *target)
{
    struct capture_options *options = target;
    return read_count("max-sleepers", text, MAX_SLEEPER_ENTRIES, &options->sleeper_entries);
}

static bool read_symbol_path(const char *path, void *target)
{
    struct capture_options *options = target;
    return VECTOR_PUSH(&options->symbols.paths, path) || fail("out of memory");
}

static bool read_symbol_cache(const char *path, void *target)
{
    struct capture_options *options = target;
    options->symbols.cache = path;
    return true;
}

static bool read_symbol_wait(const char *text, void *target)
{
    struct capture_options *options = target;
    return value_read_duration(span_from(text), &options->symbols.wait) ||
           fail("bad --symbol-wait '%s': use a time above zero, such as 30s or 2m", text);
}

static bool read_duration(const char *text, void *duration)
{
    return value_read_duration(span_from(text), duration) ||
           fail("bad --duration '%s': use a time above zero, such as 30, 30s, 1.5m or 500ms", text);
}

const struct option_spec duration_option_specs[] = {
    {"duration", 'd', "TIME",
     "stop after this time, such as 30s, 1.5m or 500ms (default: at Ctrl-C, or when COMMAND or the "
     "last --pid ends)",
     read_duration, NULL},
    {0},
};

static bool read_passive(const char *nothing, void *target)
{
    struct capture_options *options = target;
    (void)nothing;
    return options->is_passive = true;
}

static bool read_allocation_source(const char *text, void *target)
{
    struct capture_options *options = target;
    options->prefers_sampled = value_is(span_from(text), "sampled");
    return options->prefers_sampled || value_is(span_from(text), "ticks") ||
           fail("bad --alloc-source '%s': use ticks or sampled", text);
}

static bool read_stacks(const char *text, void *target)
{
    struct capture_options *options = target;
    options->has_physical_stacks = value_is(span_from(text), "physical");
    return options->has_physical_stacks || value_is(span_from(text), "logical") ||
           fail("bad --stacks '%s': use logical or physical", text);
}

static bool read_trace_ids(const char *nothing, void *target)
{
    struct capture_options *options = target;
    (void)nothing;
    return options->reads_trace_ids = true;
}

static bool read_resolution(const char *text, void *target)
{
    int64_t *step = &((struct capture_options *)target)->resolution;
    return (value_read_duration(span_from(text), step) && *step >= 10 * MILLISECOND &&
            *step <= 3600 * SECOND) ||
           fail("bad --resolution '%s': use a time from 10ms to 1h, such as 50ms", text);
}

static bool read_app(const char *text, void *target)
{
    struct capture_options *options = target;
    return app_prefixes_read(&options->app_prefixes, text);
}

static bool read_overhead(const char *text, void *target)
{
    struct capture_options *options = target;
    char *end;
    double percent = strtod(text, &end);
    if (value_is(span_from(text), "none"))
        percent = 100;
    else if (!(percent >= 0.01 && percent <= 100) ||
             (*end && strcmp(end + strspn(end, " "), "%") != 0))
        return fail(
            "bad --max-overhead '%s': use a percentage from 0.01 to 100, such as 2%%, or none",
            text);
    options->overhead_limit = percent / 100;
    return true;
}

#define PASSIVE_OPTION                                                                             \
    {                                                                                              \
        "passive", 0, NULL,                                                                        \
            "never connect to a process; alloc, exceptions and contention are then not "           \
            "available, and live has only large objects",                                          \
            read_passive, NULL                                                                     \
    }
#define OVERHEAD_OPTION                                                                            \
    {                                                                                              \
        "max-overhead", 0, "PERCENT",                                                              \
            "the share of a process's CPU time that probes may use, or none; above it, dotprof "   \
            "traces part of the time and estimates the rest; also the share of a core for "        \
            "reading its awaits (default: 2%)",                                                    \
            read_overhead, NULL                                                                    \
    }

const struct option_spec event_option_specs[] = {
    {"events", 'e', "LIST", EVENT_LIST " (default: " RECORD_EVENTS "; for serve: " SERVE_EVENTS ")",
     read_events, EVENT_TABLE(EVENT_CHOICE) "all"},
    {"frequency", 'F', "HZ", "CPU samples per second on each CPU (default: 99; for serve: 19)",
     read_frequency, NULL},
    PASSIVE_OPTION,
    {"alloc-source", 0, "SOURCE",
     "ticks (default), or sampled; sampled needs .NET 10 and has no bias, but stops AllocationTick "
     "events for other tools",
     read_allocation_source, "ticks sampled"},
    OVERHEAD_OPTION,
    {0},
};

const struct option_spec watching_option_specs[] = {PASSIVE_OPTION, OVERHEAD_OPTION, {0}};

const struct option_spec tuning_option_specs[] = {
    {"stacks", 0, "KIND",
     "logical (default): async code stands under the methods that await it, and has its endpoint; "
     "or physical",
     read_stacks, "logical physical"},
    {"trace-ids", 0, NULL, "label samples with the trace_id and span_id of the current Activity",
     read_trace_ids, NULL},
    {"resolution", 0, "TIME",
     "the step of the timeline (default: from 100ms to 1s, to keep the file small; for serve: 1s)",
     read_resolution, NULL},
    {"app", 0, "PREFIX", APP_HELP, read_app, NULL},
    {"symbol-path", 0, "DIR|URL",
     "also look for PDBs, r2rmaps and debug files in this directory or on this symbol server; "
     "repeatable",
     read_symbol_path, NULL},
    {"symbol-cache", 0, "DIR", "keep downloaded symbols here (default: /var/cache/dotprof)",
     read_symbol_cache, NULL},
    {"symbol-wait", 0, "TIME",
     "at the end, wait this long for symbols that are still being downloaded or read (default: "
     "1.2s)",
     read_symbol_wait, NULL},
    {"names", 0, "LIST", "where managed names come from: " SOURCE_LIST " (default: all)",
     read_sources, NAME_SOURCES(SOURCE_CHOICE) "all"},
    {"max-stacks", 0, "N",
     "entries in the kernel's map of stacks (default: from 32768, by the CPUs)", read_stack_entries,
     NULL},
    {"max-sleepers", 0, "N",
     "how many threads offcpu can follow at once (default: from 65536, by the CPUs)",
     read_sleeper_entries, NULL},
    {"buffer-size", 0, "SIZE",
     "size of the kernel's buffer for new stacks (default: from 8M, for serve from 2M, by the "
     "CPUs)",
     read_ring_size, NULL},
    {0},
};

void capture_arguments_complete(struct capture_options *options, const char *events)
{
    if (!options->events) {
        read_events(events, options);
        options->events &= options->is_passive ? ~(unsigned)SESSION_EVENTS : ALL_EVENTS;
    }
    if (options->overhead_limit == 0)
        options->overhead_limit = DEFAULT_OVERHEAD_LIMIT;
    if (!options->frequency)
        options->frequency = options->events == 1U << EVENT_JIT ? JIT_FREQUENCY : DEFAULT_FREQUENCY;
    options->events |= options->events & LABELLING_EVENTS ? 1U << EVENT_CPU : 0;
    if (!options->poll_interval)
        options->poll_interval = 2 * MILLISECOND;
    capture_sizes_complete(options, (unsigned)sysconf(_SC_NPROCESSORS_ONLN));
    if (!options->symbols.sources)
        options->symbols.sources = (1 << SOURCE_COUNT) - 1;
    if (!options->symbols.wait)
        options->symbols.wait = DEFAULT_SYMBOL_WAIT;
    if (!options->symbols.cache)
        options->symbols.cache = "/var/cache/dotprof";
}

void capture_arguments_free(struct capture_options *options)
{
    scope_free(&options->scope);
    VECTOR_FREE(&options->symbols.paths);
    intern_free(&options->app_prefixes);
}
