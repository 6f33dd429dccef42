#include "doctor/verdicts.h"

#include "base/json_fields.h"
#include "base/text.h"

#define NEEDS_ROOT "it is another user's; run doctor with sudo to examine it"

static const char *const verdict_words[] = {
    [VERDICT_OK] = "ok", [VERDICT_LIMITED] = "limited", [VERDICT_BLOCKED] = "no"};

/* Some findings, with what each is called. */
struct list {
    const struct finding *findings;
    const char *const *names;
    unsigned bits;
};

#define LIST_FOR_EACH(i, list)                                                                     \
    for (unsigned(i) = 0; (list).bits >> (i); (i)++)                                               \
        if ((list).bits >> (i)&1)

static struct list events_of(const struct examined_process *process)
{
    return (struct list){process->events, event_names, ALL_EVENTS};
}

static struct list waits_of(const struct examined_process *process)
{
    static const char *const names[INSIGHT_COUNT] = {"pool", "deadlocks", "holders"};
    return (struct list){process->waits, names, (1 << INSIGHT_COUNT) - 1};
}

static struct list memory_of(const struct examined_process *process)
{
    static const char *const names[COUNT_OF(process->memory)] = {"parts", "heap"};
    return (struct list){process->memory, names, (1 << COUNT_OF(names)) - 1};
}

static struct list sources_of(const struct examined_process *process)
{
    return (struct list){process->names, source_names, process->sources};
}

static void add_line_start(struct buffer *out, enum verdict verdict, const char *name)
{
    buffer_printf(out, "  %-8s %-20s ", verdict_words[verdict], name);
}

static bool are_alike(const struct finding *a, const struct finding *b)
{
    return a->verdict == b->verdict && a->problem == b->problem &&
           a->needs_session == b->needs_session;
}

/* Findings that say the same share a line. */
static void add_list_text(struct buffer *out, const char *title, struct list list)
{
    LIST_FOR_EACH (first, list) {
        const struct finding *finding = &list.findings[first];
        add_line_start(out, finding->verdict, title);
        LIST_FOR_EACH (i, list) {
            if (!are_alike(&list.findings[i], finding))
                continue;
            buffer_printf(out, "%s%s", i == first ? "" : ", ", list.names[i]);
            list.bits &= ~(1U << i);
        }
        if (finding->problem)
            buffer_printf(out, ": %s", finding->problem);
        else if (finding->needs_session)
            buffer_add_text(out, ": through an EventPipe session, so not with --passive");
        buffer_add_byte(out, '\n');
    }
}

static void add_process_text(struct buffer *out, const struct examined_process *process)
{
    SCOPED_BUFFER(title);
    buffer_printf(&title, "%s (pid %d", process->name, (int)process->pid);
    if (process->container_id[0])
        buffer_printf(&title, ", container %.12s", process->container_id);
    if (process->runtime)
        buffer_printf(&title, "): %s%s%s, %s GC%s%s, %s", process->runtime,
                      process->version[0] ? " " : "", process->version, process->facts.gc_mode,
                      process->facts.standalone_gc[0] ? " in " : "", process->facts.standalone_gc,
                      process->facts.deployment);
    else
        buffer_add_text(&title, "): " NEEDS_ROOT);
    buffer_add_byte(out, '\n');
    text_add_printable(out, buffer_span(&title));
    buffer_add_byte(out, '\n');
    if (!process->runtime)
        return;
    if (process->version_problem) {
        add_line_start(out, VERDICT_LIMITED, "version");
        buffer_printf(out, "%s\n", process->version_problem);
    }
    add_list_text(out, "events", events_of(process));
    add_list_text(out, "waits", waits_of(process));
    add_list_text(out, "memory", memory_of(process));
    /* While memory names its code, the logs that it does not write are no loss. */
    struct list sources = sources_of(process);
    bool reads_memory = sources.bits >> SOURCE_MEMORY & 1 && !process->names[SOURCE_MEMORY].problem;
    LIST_FOR_EACH (i, sources) {
        if (reads_memory && i >= SOURCE_JITDUMP && process->names[i].problem)
            sources.bits &= ~(1U << i);
    }
    add_list_text(out, "names", sources);
}

void verdicts_add_text(struct buffer *out, const struct examination *examination)
{
    buffer_add_text(out, "This machine\n");
    for (size_t i = 0; i < COUNT_OF(examination->host); i++) {
        const struct host_check *check = &examination->host[i];
        add_line_start(out, check->verdict, check->name);
        buffer_printf(out, "%s%s%s\n", check->finding, check->remedy ? "; " : "",
                      check->remedy ? check->remedy : "");
    }
    VECTOR_FOR_EACH (process, &examination->processes)
        add_process_text(out, process);
    if (!examination->processes.count)
        buffer_add_text(out,
                        "\nNo .NET process is in scope. cpu and offcpu work for any process.\n");
}

static void add_verdict_json(struct buffer *out, const char *name, enum verdict verdict)
{
    json_add_key(out, name);
    buffer_add_byte(out, '{');
    json_add_text_field(out, "works", verdict_words[verdict]);
}

static void add_list_json(struct buffer *out, const char *key, struct list list)
{
    json_add_key(out, key);
    buffer_add_byte(out, '{');
    LIST_FOR_EACH (i, list) {
        add_verdict_json(out, list.names[i], list.findings[i].verdict);
        json_add_text_field(out, "problem", list.findings[i].problem);
        buffer_add_text(out, list.findings[i].needs_session ? ",\"needs_session\":true}" : "}");
    }
    buffer_add_byte(out, '}');
}

static void add_process_json(struct buffer *out, const struct examined_process *process)
{
    json_separate(out);
    buffer_printf(out, "{\"pid\":%d", (int)process->pid);
    json_add_text_field(out, "process", process->name);
    json_add_text_field(out, "container_id", process->container_id);
    json_add_text_field(out, "problem", process->runtime ? NULL : NEEDS_ROOT);
    json_add_text_field(out, "runtime", process->runtime);
    json_add_text_field(out, "version", process->version);
    json_add_text_field(out, "gc", process->facts.gc_mode);
    json_add_text_field(out, "standalone_gc", process->facts.standalone_gc);
    json_add_text_field(out, "deployment", process->facts.deployment);
    if (process->runtime) {
        add_verdict_json(out, "support", process->version_problem ? VERDICT_LIMITED : VERDICT_OK);
        json_add_text_field(out, "problem", process->version_problem);
        buffer_add_byte(out, '}');
        add_list_json(out, "events", events_of(process));
        add_list_json(out, "waits", waits_of(process));
        add_list_json(out, "memory", memory_of(process));
        add_list_json(out, "names", sources_of(process));
    }
    buffer_add_byte(out, '}');
}

void verdicts_add_json(struct buffer *out, const struct examination *examination)
{
    buffer_printf(out, "{\"can_capture\":%s,\"host\":{",
                  examination_is_blocked(examination) ? "false" : "true");
    for (size_t i = 0; i < COUNT_OF(examination->host); i++) {
        const struct host_check *check = &examination->host[i];
        add_verdict_json(out, check->name, check->verdict);
        json_add_text_field(out, "finding", check->finding);
        json_add_text_field(out, "remedy", check->remedy);
        buffer_add_byte(out, '}');
    }
    buffer_add_text(out, "},\"processes\":[");
    VECTOR_FOR_EACH (process, &examination->processes)
        add_process_json(out, process);
    buffer_add_text(out, "]}\n");
}
