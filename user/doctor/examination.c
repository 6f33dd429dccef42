#include "doctor/examination.h"

#include "formats/assembly/bundle.h"
#include "probes/session.h"
#include "process/diagnostics_socket.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "system/file.h"

#include <fcntl.h>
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
    else if (programs_load(&programs, options))
        *check = (struct host_check){"bpf", VERDICT_OK, "the kernel accepts the programs", NULL};
    else
        *check = (struct host_check){"bpf", VERDICT_BLOCKED, "the programs did not load",
                                     "the message on standard error says why"};
    programs_close(&programs);
}

static bool is_bundle(const struct module *module)
{
    struct bundle bundle = {0};
    if (module && module->is_elf)
        bundle_read(&module->elf, &bundle);
    bool has_files = bundle.files.count > 0;
    VECTOR_FREE(&bundle.files);
    return has_files;
}

static const char *deployment_of(struct examiner *examiner, struct process *process,
                                 struct found_runtime found)
{
    struct span path = span_from("");
    VECTOR_FOR_EACH (mapping, &process->code.mappings)
        if (mapping->module == found.module)
            path = mapping_path(mapping);
    bool is_library = span_contains(span_basename(path), ".so");
    if (found.module->runtime == RUNTIME_NATIVE_AOT)
        return is_library ? "native library" : "native executable";
    if (found.module->runtime == RUNTIME_MONO)
        return is_library ? "embedded" : "run by mono";
    if (!is_library)
        return "self-contained, single file";
    if (!span_contains(path, "/shared/Microsoft.NETCore.App/"))
        return "self-contained";
    VECTOR_FOR_EACH (mapping, &process->code.mappings)
        if (span_equals(mapping_path(mapping), process_program_path(process)) &&
            is_bundle(modules_open(&examiner->modules, process, mapping)))
            return "framework-dependent, single file";
    return "framework-dependent";
}

static void find_gc(struct examiner *examiner, struct process *process, struct found_runtime found,
                    struct examined_process *examined)
{
    if (found.module->runtime == RUNTIME_MONO || found.module->runtime == RUNTIME_MONO_VM) {
        examined->gc_mode = "sgen";
        return;
    }
    examined->gc_mode =
        procfs_has_thread(process->directory, ".NET Server GC") ? "server" : "workstation";
    VECTOR_FOR_EACH (mapping, &process->code.mappings) {
        const struct module *module = modules_open(&examiner->modules, process, mapping);
        if (module && module->is_elf && !module->runtime &&
            elf_image_export(&module->elf, "GC_Initialize"))
            snprintf(examined->standalone_gc, sizeof(examined->standalone_gc), "%.*s",
                     SPAN_ARGS(span_basename(mapping_path(mapping))));
    }
}

static void examine_events(struct examiner *examiner, struct process *process,
                           struct found_runtime found, struct examined_process *examined)
{
    struct plan plan = {0};
    found.runtime->plan(&examiner->planning, process, &plan);
    examiner->is_out_of_memory |= plan.is_out_of_memory;
    SCOPED_FD socket = diagnostics_socket_locate(process);
    for (int i = 0; i < EVENT_COUNT; i++) {
        const struct event_plan *event = &plan.events[i];
        struct finding *finding = &examined->events[i];
        if (!(PROBED_EVENTS >> i & 1))
            continue;
        *finding = (struct finding){.verdict = !event->sites.count ? VERDICT_BLOCKED
                                               : event->problem    ? VERDICT_LIMITED
                                                                   : VERDICT_OK,
                                    .problem = event->problem,
                                    .needs_session = event->sites.count && event->gate};
        if (finding->needs_session && socket < 0)
            *finding = (struct finding){VERDICT_BLOCKED, session_socket_problem(socket), true};
    }
    plan_free(&plan);
}

static void examine_runtime(struct examiner *examiner, struct process *process,
                            struct found_runtime found, struct examined_process *examined)
{
    examined->runtime = found.runtime->name;
    snprintf(examined->version, sizeof(examined->version), "%.*s",
             SPAN_ARGS(found.runtime->version(&found.module->elf)));
    examined->version_problem = runtime_version_problem(found);
    examined->deployment = deployment_of(examiner, process, found);
    find_gc(examiner, process, found, examined);
    examine_events(examiner, process, found, examined);
    examined->sources = found.runtime->sources;
    for (int i = 0; i < SOURCE_COUNT; i++) {
        const char *problem =
            examined->sources >> i & 1 ? runtime_source_problem(found, process, i) : NULL;
        examined->names[i] =
            (struct finding){.verdict = problem ? VERDICT_BLOCKED : VERDICT_OK, .problem = problem};
    }
}

static bool is_in_scope(const struct scope *scope, const struct process *process)
{
    VECTOR_FOR_EACH (pid, &scope->pids)
        if (*pid == process->pid)
            return true;
    return scope_selects(scope, process) || scope_flags_for(scope, process);
}

static void examine(struct examiner *examiner, struct process *process)
{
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
    } else if (!procfs_has_thread(directory, ".NET Finalizer") &&
               !procfs_has_thread(directory, "SGen worker")) {
        return;
    }
    snprintf(examined.name, sizeof(examined.name), "%s", process_name(process));
    memcpy(examined.container_id, process->container_id, sizeof(examined.container_id));
    examiner->is_out_of_memory |= !VECTOR_PUSH(&examiner->examination->processes, examined);
}

static void examine_if_in_scope(struct examiner *examiner, int pid)
{
    const struct scope *scope = &examiner->planning.options->scope;
    SCOPED_FD directory = procfs_open(pid);
    struct procfs_stat stat;
    struct process process;
    if (!procfs_read_stat(directory, &stat))
        return;
    process_init(&process, pid);
    memcpy(process.comm, stat.name, sizeof(process.comm));
    if (scope->names.count || is_in_scope(scope, &process))
        process_find_application(&process);
    if (is_in_scope(scope, &process))
        examine(examiner, &process);
    process_free(&process);
}

static bool examine_entry(int parent, const char *entry, void *examiner)
{
    (void)parent;
    examine_if_in_scope(examiner, (int)strtol(entry, NULL, 10));
    return false;
}

bool examination_run(struct examination *examination, struct capture_options *options)
{
    struct examiner examiner = {.examination = examination};
    examiner.modules.notes = &examiner.notes;
    examiner.planning = (struct planning){.options = options, .modules = &examiner.modules};
    host_checks_run(examination->host);
    try_bpf(examination, options);
    if (scope_is_open(&options->scope))
        procfs_find_entry(AT_FDCWD, "/proc", examine_entry, &examiner);
    else
        VECTOR_FOR_EACH (pid, &options->scope.pids)
            examine_if_in_scope(&examiner, *pid);
    VECTOR_SORT(&examination->processes, compare_first_u64);
    for (uint32_t id = 1; id <= intern_count(&examiner.notes.lines); id++)
        say("%s", intern_get(&examiner.notes.lines, id).data);
    planning_free(&examiner.planning);
    modules_free(&examiner.modules);
    notes_free(&examiner.notes);
    return !examiner.is_out_of_memory || fail("out of memory");
}
