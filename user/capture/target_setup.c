#include "capture/target_setup.h"

#include "base/clock.h"
#include "capture/retries.h"
#include "process/analysis.h"
#include "process/mapped_files.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void begin_program(void *context, struct target *target)
{
    struct symbolizer *symbolizer = ((struct target_setup *)context)->symbolizer;
    process_names_init(&target->names, &symbolizer->context, &symbolizer->images, &target->process);
    if (target->runtime)
        process_names_set_namer(&target->names, target->runtime->namer);
}

static void end_program(void *context, struct target *target)
{
    struct target_setup *setup = context;
    target_note(target, setup->notes);
    if (setup->recording_since)
        target_settle(target, setup->probes, setup->recording_since, 0);
    target_close_probes(target, setup->probes);
    if (target->is_watched)
        hang_watch_remove(&setup->probes->pool.hang_watch, target->process.pid);
    process_names_close(&target->names);
    unwind_loader_release(&setup->unwind_loader, &target->unwinding, target->process.pid);
}

/* False if no thread is left, or it is not in scope. */
static bool keep_thread(void *context, struct target *target)
{
    struct target_setup *setup = context;
    if (!process_keep_thread(&target->process))
        return false;
    target->knows_code &= target->process.code.mappings.count > 0;
    if (probe_set_follow_thread(target->probes)) {
        /* The ends of the GCs and waits that are under way may have been missed. */
        event_states_forget(&target->events, PROBED_EVENTS, setup->probes->model);
        target->probes_moved_at = clock_now();
    }
    return true;
}

static bool runs_another(void *context, const struct target *target)
{
    const struct process *process = &target->process;
    int own = process->first_directory < 0 ? process->directory : process->first_directory;
    struct procfs_stat stat;
    (void)context;
    if (own >= 0 && faccessat(own, "status", F_OK, 0) != 0)
        return true;
    return target->runtime_stack && procfs_read_stat(process->directory, &stat) &&
           stat.start_stack && stat.start_stack != target->runtime_stack;
}

static void on_gone(void *context, struct target *target)
{
    if (target->scope_flags)
        programs_unselect_pid(((struct target_setup *)context)->programs, target->process.pid);
}

void target_setup_init(struct target_setup *setup, const struct scope *scope,
                       struct programs *programs, struct symbolizer *symbolizer,
                       struct probe_manager *probes)
{
    struct modules *modules = symbolizer->context.modules;
    *setup = (struct target_setup){.scope = scope,
                                   .programs = programs,
                                   .symbolizer = symbolizer,
                                   .probes = probes,
                                   .modules = modules,
                                   .notes = modules->notes};
    targets_init(&setup->targets,
                 (struct target_hooks){begin_program, end_program, keep_thread, runs_another,
                                       on_gone, setup},
                 scope_is_open(scope), setup->notes);
    unwind_loader_init(&setup->unwind_loader, programs, modules);
}

void target_setup_end(struct target_setup *setup)
{
    targets_free(&setup->targets);
    VECTOR_FREE(&setup->postponed);
    setup->unwind_loader.bpf = NULL;
}

void target_setup_free(struct target_setup *setup)
{
    unwind_loader_free(&setup->unwind_loader);
}

static void add_to_scope(struct target_setup *setup, struct target *target, __u32 flags)
{
    target->scope_flags |= flags;
    if (!programs_select_pid(setup->programs, target->process.pid, target->scope_flags))
        note_about(setup->notes, NOTE_TOO_MANY_PROCESSES, &target->process,
                   "not profiled: more than %d processes are selected by pid; use --cgroup",
                   MAX_PROCESSES);
}

static void read_comm(struct process *process)
{
    SCOPED_FD directory = procfs_open(process->pid);
    struct procfs_stat stat;
    if (procfs_read_stat(directory, &stat))
        memcpy(process->comm, stat.name, sizeof(process->comm));
    else
        process_count_failure(process, -errno);
}

/* From a process that runs the target's program. A start_stack of 0 accepts any program. */
static bool read_code(struct target_setup *setup, struct target *target, int pid,
                      uint64_t start_stack)
{
    SCOPED_FD directory = procfs_open(pid);
    SCOPED_BUFFER(maps);
    struct procfs_stat stat;
    if (!procfs_read(directory, "maps", &maps) || !procfs_read_stat(directory, &stat) ||
        (start_stack && stat.start_stack != start_stack)) {
        if (errno == EACCES && pid == target->process.pid)
            note_about(setup->notes, NOTE_NO_ACCESS, &target->process,
                       "no names: its mappings cannot be read; run with CAP_SYS_PTRACE");
        else
            process_count_failure(&target->process, -errno);
        return false;
    }
    process_find_remote_memory(&target->process, buffer_span(&maps));
    target->start_stack = stat.start_stack;
    target->knows_code =
        address_space_read(&target->process.code, buffer_span(&maps), true, &setup->modules->paths);
    target->mappings_read = target->process.code.mappings.count;
    target->files_changed = true;
    return true;
}

static void analyse(struct target_setup *setup, const struct module *module)
{
    const struct runtime *runtime = module->kind->runtime;
    if (runtime && runtime->findings && setup->probes->events & PROBED_EVENTS)
        analysis_start(setup->modules, module, runtime->findings);
}

/* A guest may be loaded before the process's own runtime, which then takes over. */
static void find_runtime(struct target_setup *setup, struct target *target)
{
    const struct runtime *known = target->runtime;
    if (!target->files_changed || (known && !known->can_be_guest))
        return;
    struct found_runtime where = (target->wants_unwinding ? runtime_find : runtime_find_quickly)(
        setup->modules, &target->process);
    const struct runtime *found = where.runtime;
    if (!found || found == known)
        return;
    if (known)
        target_close_probes(target, setup->probes);
    target->runtime = found;
    process_names_set_namer(&target->names, found->namer);
    target->wants_unwinding = true;
    if (target->exited_at)
        return;
    struct procfs_stat stat;
    if (procfs_read_stat(target->process.directory, &stat))
        target->runtime_stack = stat.start_stack;
    if (found->lasting_thread)
        process_prefer_thread(&target->process, found->lasting_thread);
    analyse(setup, where.file.module);
    target_open_probes(target, setup->probes, where.file.module);
    if (target->process.is_at_risk)
        loaded_images_prefetch(&target->names.loaded);
}

static void enter_scope(struct target_setup *setup, struct target *target)
{
    if (target->in_scope)
        return;
    setup->count_in_scope++;
    target->in_scope = true;
    const struct target *parent = targets_find(&setup->targets, target->parent_pid);
    if (!process_open(&target->process) && parent)
        process_take_surroundings(&target->process, &parent->process);
    if (target->process.thread_id != target->process.pid) /* only its first thread has exited */
        target->exited_at = 0;
    if (target->process.root_is_denied)
        note_about(setup->notes, NOTE_NO_ACCESS, &target->process,
                   "no names and no events: its files cannot be read; run with CAP_SYS_PTRACE, and "
                   "in a container allow it in AppArmor or SELinux");
}

static void prepare(struct target_setup *setup, struct target *target)
{
    const struct scope *scope = setup->scope;
    struct process *process = &target->process;
    if (target->code_was_replaced)
        programs_renew_stacks(setup->programs, process->pid);
    target->generation += target->code_was_replaced;
    target->code_was_replaced = false;
    if (!process->comm[0])
        read_comm(process);
    if (target->in_scope || target->scope_flags || scope->names.count ||
        scope_selects(scope, process))
        runtimes_find_application(process);
    /* Also for a child that has its flags already: it may be older than its parent's BPF entry. */
    unsigned flags = target->in_scope && target->scope_flags ? 0 : scope_flags_for(scope, process);
    if (flags)
        add_to_scope(setup, target, flags);
    if (!target->in_scope && !target->scope_flags && !scope_selects(scope, process))
        return;
    enter_scope(setup, target);
    if (target->exited_at) /* most short-lived processes are never sampled */
        return;
    if (!target->knows_code)
        read_code(setup, target, process->pid, 0);
    find_runtime(setup, target);
    if (target->files_changed && target->wants_unwinding) {
        if (!unwind_loader_update(&setup->unwind_loader, &target->unwinding, process))
            retries_postpone(setup, target);
        target->files_changed = false;
    }
    /* A fork runs no managed code. On a whole host, a process waits for its first sample. */
    const struct async_namer *async = process_names_async(&target->names);
    if (async && target->runtime_stack && (!scope_is_everything(scope) || target->names.state))
        async->prepare(&target->names, !setup->recording_since);
}

void target_setup_prepare(struct target_setup *setup)
{
    VECTOR_FOR_EACH (pid, &setup->targets.changed) {
        struct target *target = targets_find(&setup->targets, *pid);
        if (target && target->is_changed) {
            target->is_changed = false;
            prepare(setup, target);
            retries_check_preparation(setup, target);
        }
    }
    setup->targets.changed.count = 0;
}

static struct target *take_in(struct target_setup *setup, int pid)
{
    struct target *target = targets_find_or_add(&setup->targets, pid);
    if (target) {
        target->knows_code = false;
        /* On a whole host most processes sleep, so each waits for its first sample. */
        target->wants_unwinding |= !scope_is_everything(setup->scope);
        targets_mark_changed(&setup->targets, target);
    }
    return target;
}

static bool take_in_entry(int parent, const char *entry, void *setup)
{
    (void)parent;
    take_in(setup, (int)strtol(entry, NULL, 10));
    return false;
}

static void take_in_chosen(struct target_setup *setup, int pid, __u32 flags)
{
    struct target *target = take_in(setup, pid);
    if (target)
        add_to_scope(setup, target, flags);
}

void target_setup_scan(struct target_setup *setup)
{
    const struct scope *scope = setup->scope;
    if (!setup->targets.by_pid.count) {
        VECTOR_FOR_EACH (pid, &scope->pids)
            take_in_chosen(setup, *pid, SCOPE_MEMBER);
        if (scope->command_pid)
            take_in_chosen(setup, scope->command_pid, SCOPE_MEMBER | SCOPE_INHERITED);
    }
    targets_check_all(&setup->targets, clock_now());
    TARGETS_FOR_EACH (target, &setup->targets) {
        read_comm(&target->process);
        take_in(setup, target->process.pid);
    }
    if (scope_is_open(scope))
        procfs_find_entry(AT_FDCWD, "/proc", take_in_entry, setup);
    target_setup_prepare(setup);
}

void target_setup_expect_command(struct target_setup *setup)
{
    struct target *command = targets_find(&setup->targets, setup->scope->command_pid);
    if (!command || !setup->scope->command_name)
        return;
    struct intern paths = {0};
    runtimes_add_likely_files(setup->scope->command_name, &paths);
    for (uint32_t id = 1; id <= intern_count(&paths); id++) {
        const char *path = intern_get(&paths, id).data;
        const struct module *module = modules_open_path(setup->modules, &command->process, path);
        if (!module || !module->is_elf)
            continue;
        analyse(setup, module);
        unwind_loader_expect(&setup->unwind_loader, module, path);
    }
    intern_free(&paths);
}

struct target *target_setup_sampled(struct target_setup *setup, const struct sample_key *key)
{
    struct target *target = targets_find_or_add(&setup->targets, (int)key->pid);
    if (!target)
        return NULL;
    struct process *process = &target->process;
    if (!target->in_scope || !target->wants_unwinding || !target->knows_code)
        targets_mark_changed(&setup->targets, target);
    target->wants_unwinding = true;
    if (!process->comm[0])
        read_comm(process);
    if (!process->comm[0])
        snprintf(process->comm, sizeof(process->comm), "%.15s", key->thread);
    if (target->is_changed)
        runtimes_find_application(process);
    enter_scope(setup, target);
    /* A child that has gone, or runs another program by now, had its parent's mappings. */
    if (!target->knows_code && key->start_stack &&
        !read_code(setup, target, process->pid, key->start_stack))
        read_code(setup, target, target->parent_pid, key->start_stack);
    find_runtime(setup, target);
    return target;
}

void target_setup_note(struct target_setup *setup)
{
    TARGETS_FOR_EACH (target, &setup->targets) {
        process_names_note(&target->names);
        target_note(target, setup->notes);
    }
}

void target_setup_sweep_files(struct target_setup *setup)
{
    TARGETS_FOR_EACH (target, &setup->targets) {
        modules_mark(&target->process.code);
        modules_mark(&target->names.loaded.mappings);
        GROUPS_FOR_EACH (group, target->probes)
            VECTOR_FOR_EACH (site, &group->probes.sites)
                modules_mark_one(setup->modules, site->module);
    }
    modules_sweep(setup->modules);
    unwind_loader_sweep(&setup->unwind_loader);
}
