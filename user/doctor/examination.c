#include "doctor/examination.h"

#include "capture/scope_walk.h"
#include "kernel/kernel_btf.h"
#include "probes/session.h"
#include "process/diagnostics_socket.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "system/file.h"

#include <stdio.h>

struct examiner {
    struct examination *examination;
    struct notes notes;
    struct modules modules;
    struct planning planning;
    bool is_out_of_memory;
};

bool examination_is_blocked(const struct examination *examination)
{
    for (size_t i = 0; i < COUNT_OF(examination->host); i++)
        if (examination->host[i].verdict == VERDICT_BLOCKED)
            return true;
    return false;
}

/* Loaded, and never set to record. */
static void try_bpf(struct examination *examination, const struct capture_options *options)
{
    struct host_check *check = &examination->host[HOST_CHECK_COUNT];
    struct programs programs = {0};
    if (examination_is_blocked(examination))
        *check = (struct host_check){"bpf", VERDICT_BLOCKED, "not tried", "see above"};
    else if (kernel_btf_suit_libbpf() && programs_load(&programs, capture_program_options(options)))
        *check = (struct host_check){"bpf", VERDICT_OK, "the kernel accepts the programs", NULL};
    else
        *check = (struct host_check){"bpf", VERDICT_BLOCKED, "the programs did not load",
                                     "the message on standard error says why"};
    programs_close(&programs);
}

static void examine_waits(struct process *process, struct found_runtime found,
                          const struct plan *plan, struct examined_process *examined)
{
    const char *unread =
        found.runtime->read_pool
            ? runtime_source_problem(found, process, SOURCE_MEMORY)
            : "dotprof reads these only in .NET 6 and later, with its usual runtime";
    const char *problems[INSIGHT_COUNT] = {
        unread, unread,
        found.runtime->read_pool ? "contention names them from .NET 8; `dotprof threads` does now"
                                 : unread};
    VECTOR_FOR_EACH (site, &plan->events[EVENT_CONTENTION].sites)
        if (site->kind == PROBE_LOCK_WAIT)
            problems[INSIGHT_HOLDERS] = NULL;
    for (int i = 0; i < INSIGHT_COUNT; i++)
        examined->waits[i] = (struct finding){.verdict = problems[i] ? VERDICT_BLOCKED : VERDICT_OK,
                                              .problem = problems[i]};
}

static void examine_events(struct examiner *examiner, struct process *process,
                           struct found_runtime found, struct examined_process *examined)
{
    struct plan plan = {0};
    found.runtime->plan(&examiner->planning, process, &plan);
    examiner->is_out_of_memory |= plan.is_out_of_memory;
    struct located_file socket;
    int error = diagnostics_socket_locate(process, &socket);
    close_fd(&socket.fd);
    for (int i = 0; i < EVENT_COUNT; i++) {
        const struct event_plan *event = &plan.events[i];
        struct finding *finding = &examined->events[i];
        /* Without sites or a problem, the runtime has no such events, as one without a JIT. */
        if (!(PROBED_EVENTS >> i & 1) || (!event->sites.count && !event->problem))
            continue;
        *finding = (struct finding){.verdict = !event->sites.count ? VERDICT_BLOCKED
                                               : event->problem    ? VERDICT_LIMITED
                                                                   : VERDICT_OK,
                                    .problem = event->problem,
                                    .needs_session = event->sites.count && event->gate};
        if (finding->needs_session && error)
            *finding = (struct finding){event->without_session ? VERDICT_LIMITED : VERDICT_BLOCKED,
                                        session_socket_problem(process, error), true};
    }
    examine_waits(process, found, &plan, examined);
    plan_free(&plan);
}

static void examine_memory(struct process *process, struct found_runtime found,
                           struct examined_process *examined)
{
    const char *problem =
        found.runtime->check_heap ? examined->names[SOURCE_MEMORY].problem : NO_HEAP_READER;
    problem = problem ? problem : found.runtime->check_heap(process, found.file);
    for (size_t i = 0; i < COUNT_OF(examined->memory); i++)
        examined->memory[i] =
            (struct finding){.verdict = problem ? VERDICT_BLOCKED : VERDICT_OK, .problem = problem};
}

static void examine_runtime(struct examiner *examiner, struct process *process,
                            struct found_runtime found, struct examined_process *examined)
{
    examined->runtime = found.runtime->name;
    snprintf(examined->version, sizeof(examined->version), "%.*s",
             SPAN_ARGS(found.runtime->version(&found.file.module->elf)));
    examined->version_problem = runtime_version_problem(found);
    found.runtime->describe(&examiner->modules, process, found.path, &examined->facts);
    examine_events(examiner, process, found, examined);
    examined->sources = found.runtime->sources;
    for (int i = 0; i < SOURCE_COUNT; i++) {
        const char *problem =
            examined->sources >> i & 1 ? runtime_source_problem(found, process, i) : NULL;
        examined->names[i] =
            (struct finding){.verdict = problem ? VERDICT_BLOCKED : VERDICT_OK, .problem = problem};
    }
    examine_memory(process, found, examined);
    examined->events[EVENT_AWAITS] = found.runtime->namer->async
                                         ? examined->names[SOURCE_MEMORY]
                                         : (struct finding){VERDICT_BLOCKED, NO_ASYNC_NAMER, false};
}

static void examine(struct process *process, void *context)
{
    struct examiner *examiner = context;
    SCOPED_BUFFER(maps);
    struct examined_process examined = {.pid = (uint64_t)process->pid};
    process_open(process);
    SCOPED_FD directory = procfs_open(process->pid);
    if (procfs_read(directory, "maps", &maps)) {
        examiner->is_out_of_memory |=
            !address_space_read(&process->code, buffer_span(&maps), true, &examiner->modules.paths);
        struct found_runtime found = runtime_find(&examiner->modules, process);
        if (!found.runtime)
            return;
        examine_runtime(examiner, process, found, &examined);
    } else if (!runtimes_show_in_threads(directory)) {
        return;
    }
    snprintf(examined.name, sizeof(examined.name), "%s", process_name(process));
    memcpy(examined.container_id, process->container_id, sizeof(examined.container_id));
    examiner->is_out_of_memory |= !VECTOR_PUSH(&examiner->examination->processes, examined);
}

bool examination_run(struct examination *examination, struct capture_options *options)
{
    struct examiner examiner = {.examination = examination};
    modules_init(&examiner.modules, &examiner.notes, runtimes_classify, NULL);
    examiner.planning =
        (struct planning){&examiner.modules, options->is_passive, options->prefers_sampled};
    host_checks_run(examination->host);
    try_bpf(examination, options);
    scope_walk(&options->scope, examine, &examiner);
    VECTOR_SORT(&examination->processes, compare_first_u64);
    for (uint32_t id = 1; id <= intern_count(&examiner.notes.lines); id++)
        say("%s", intern_get(&examiner.notes.lines, id).data);
    modules_free(&examiner.modules);
    notes_free(&examiner.notes);
    return !examiner.is_out_of_memory || fail("out of memory");
}
