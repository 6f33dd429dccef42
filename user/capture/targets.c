#include "capture/targets.h"

#include "base/clock.h"
#include "process/procfs.h"
#include "runtimes/runtimes.h"
#include "system/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

/* A process's last samples come after the report of its exit. */
#define LINGER (500 * MILLISECOND)
#define LONGEST_EXIT (100 * MILLISECOND)
/* A host's own threads may exit, the first one included. This one lasts as long as the process. */
#define LASTING_THREAD ".NET Finalizer"

enum {
    SPARE_MAPPINGS = 4096,
};

void targets_init(struct targets *targets, const struct capture_options *options,
                  struct dotprof_bpf *bpf, struct symbolizer *symbolizer)
{
    struct modules *modules = symbolizer->context.modules;
    *targets = (struct targets){
        .options = options,
        .symbolizer = symbolizer,
        .bpf = bpf,
        .modules = modules,
        .notes = modules->notes,
        .unwind_loader = {.bpf = bpf, .modules = modules},
        .prober = {.bpf = bpf, .options = options, .notes = modules->notes},
    };
}

static void mark_changed(struct targets *targets, struct target *target)
{
    if (!target->is_changed)
        target->is_changed = VECTOR_PUSH(&targets->changed, target->process.pid);
}

/* As a process ends, one of its threads may seem for a moment to live on. */
static void note_moved_probes(struct targets *targets, struct target *target)
{
    int64_t until = target->exited_at ? target->exited_at : clock_now();
    if (!target->probes_moved_at || until - target->probes_moved_at < LONGEST_EXIT)
        return;
    target->probes_moved_at = 0;
    note_about(targets->notes, NOTE_PROBES_MOVED, &target->process,
               "a few milliseconds of its events may be missing: the thread that held their probes "
               "exited, and they were moved to another");
}

/* Leaves the target as a process of which nothing is known yet. */
static void end_program(struct targets *targets, struct target *target)
{
    int pid = target->process.pid;
    note_moved_probes(targets, target);
    runtime_events_close(&target->events, &target->process, targets->recording_since,
                         targets->notes);
    process_names_close(&target->names);
    unwind_loader_release(&targets->unwind_loader, &target->unwinding, pid);
    process_free(&target->process);
    *target = (struct target){.scope_flags = target->scope_flags, .parent_pid = target->parent_pid};
    process_init(&target->process, pid);
    process_names_init(&target->names, targets->symbolizer, &target->process);
}

void targets_free(struct targets *targets)
{
    TARGETS_FOR_EACH (target, targets) {
        end_program(targets, target);
        free(target);
    }
    id_map_free(&targets->by_pid);
    VECTOR_FREE(&targets->changed);
    VECTOR_FREE(&targets->exited);
    unwind_loader_free(&targets->unwind_loader);
}

static struct target *find_or_add(struct targets *targets, int pid)
{
    struct target *target = id_map_get_pointer(&targets->by_pid, (uint64_t)pid);
    if (target)
        return target;
    target = id_map_put_new(&targets->by_pid, (uint64_t)pid, sizeof(*target));
    if (!target)
        return NULL;
    process_init(&target->process, pid);
    process_names_init(&target->names, targets->symbolizer, &target->process);
    return target;
}

static void add_to_scope(struct targets *targets, struct target *target, __u32 flags)
{
    target->scope_flags |= flags;
    if (bpf_map_update_elem(bpf_map__fd(targets->bpf->maps.scope_pids), &target->process.pid,
                            &target->scope_flags, BPF_ANY))
        note_about(targets->notes, NOTE_TOO_MANY_PROCESSES, &target->process,
                   "not profiled: more than %d processes are selected by pid; use --cgroup",
                   MAX_PROCESSES);
}

static void read_comm(struct process *process)
{
    SCOPED_FD directory = procfs_open(process->pid);
    struct procfs_stat stat;
    if (procfs_read_stat(directory, &stat))
        memcpy(process->comm, stat.name, sizeof(process->comm));
}

/* From a process that runs the target's program. A start_stack of 0 accepts any program. */
static bool read_code(struct targets *targets, struct target *target, int pid, uint64_t start_stack)
{
    SCOPED_FD directory = procfs_open(pid);
    SCOPED_BUFFER(maps);
    struct procfs_stat stat;
    if (!procfs_read(directory, "maps", &maps) || !procfs_read_stat(directory, &stat) ||
        (start_stack && stat.start_stack != start_stack)) {
        if (errno == EACCES && pid == target->process.pid)
            note_about(targets->notes, NOTE_NO_ACCESS, &target->process,
                       "no names: its mappings cannot be read; run with CAP_SYS_PTRACE");
        else if (errno == EMFILE || errno == ENFILE)
            note(targets->notes, NOTE_OPEN_FILES,
                 "some processes have no names: too many open files; raise "
                 "`ulimit -n`");
        return false;
    }
    target->start_stack = stat.start_stack;
    target->knows_code = address_space_read(&target->process.code, buffer_span(&maps), true,
                                            &targets->modules->paths);
    target->mappings_read = target->process.code.mappings.count;
    target->files_changed = true;
    return true;
}

/* A NativeAOT library may be loaded before the process's own runtime, which then takes over. */
static void find_runtime(struct targets *targets, struct target *target)
{
    const struct code_namer *known = target->names.namer;
    if (!target->files_changed || (known && known != &native_aot_namer))
        return;
    struct found_runtime found = target->wants_unwinding
                                     ? runtime_find(targets->modules, &target->process)
                                     : runtime_find_quickly(targets->modules, &target->process);
    if (!found.runtime || found.runtime->namer == known)
        return;
    if (known)
        runtime_events_close(&target->events, &target->process, 0, targets->notes);
    target->names.namer = found.runtime->namer;
    target->wants_unwinding = true;
    if (target->exited_at)
        return;
    process_prefer_thread(&target->process, LASTING_THREAD);
    runtime_events_plan(&target->events, &targets->prober, &target->process, found.runtime->plan);
}

static void enter_scope(struct targets *targets, struct target *target)
{
    if (target->in_scope)
        return;
    targets->count_in_scope++;
    target->in_scope = true;
    const struct target *parent =
        id_map_get_pointer(&targets->by_pid, (uint64_t)target->parent_pid);
    if (!process_open(&target->process) && parent)
        process_take_surroundings(&target->process, &parent->process);
    if (target->process.thread_id != target->process.pid) /* only its first thread has exited */
        target->exited_at = 0;
    if (target->process.root_is_denied)
        note_about(targets->notes, NOTE_NO_ACCESS, &target->process,
                   "no names and no events: its files cannot be read; run with CAP_SYS_PTRACE, and "
                   "in a container allow it in AppArmor or SELinux");
}

static void prepare(struct targets *targets, struct target *target)
{
    const struct scope *scope = &targets->options->scope;
    struct process *process = &target->process;
    if (!process->comm[0])
        read_comm(process);
    if (target->in_scope || target->scope_flags || scope->names.count ||
        scope_selects(scope, process))
        process_find_application(process);
    /* Also for a child that has its flags already: it may be older than its parent's BPF entry. */
    unsigned flags = target->in_scope && target->scope_flags ? 0 : scope_flags_for(scope, process);
    if (flags)
        add_to_scope(targets, target, flags);
    if (!target->in_scope && !target->scope_flags && !scope_selects(scope, process))
        return;
    enter_scope(targets, target);
    if (target->exited_at) /* most short-lived processes are never sampled */
        return;
    if (!target->knows_code)
        read_code(targets, target, process->pid, 0);
    find_runtime(targets, target);
    if (target->files_changed && target->wants_unwinding) {
        unwind_loader_update(&targets->unwind_loader, &target->unwinding, process);
        target->files_changed = false;
    }
}

void targets_prepare(struct targets *targets)
{
    VECTOR_FOR_EACH (pid, &targets->changed) {
        struct target *target = id_map_get_pointer(&targets->by_pid, (uint64_t)*pid);
        if (target && target->is_changed) {
            target->is_changed = false;
            prepare(targets, target);
        }
    }
    targets->changed.count = 0;
}

/* The ends of the GCs and waits that are under way may have been missed. */
static void move_probes(struct targets *targets, struct target *target)
{
    GROUPS_FOR_EACH (group, &target->events) {
        if (!group->probes.meter || group->probes.thread_id == target->process.thread_id)
            continue;
        int error = probes_attach(&group->probes, &targets->prober.meters, &target->process);
        if (error && error != -ESRCH)
            note_about(targets->notes, NOTE_EVENTS_MISSING, &target->process,
                       "some of its events are missing: the thread that held their probes exited, "
                       "and the kernel refused new ones: %s",
                       strerror(-error));
        target->probes_moved_at = clock_now();
        gc_tracker_clear(&target->events.runtime->gcs);
        waits_clear(&target->events.runtime->lock_waits);
    }
}

/* After a thread of it may have exited. False if none is left, or it is not in scope. */
static bool keep_thread(struct targets *targets, struct target *target)
{
    if (!process_keep_thread(&target->process))
        return false;
    target->knows_code &= target->process.code.mappings.count > 0;
    move_probes(targets, target);
    return true;
}

static struct target *take_in(struct targets *targets, int pid)
{
    struct target *target = find_or_add(targets, pid);
    if (target) {
        target->knows_code = false;
        /* On a whole host most processes sleep, so each waits for its first sample. */
        target->wants_unwinding |= !scope_is_everything(&targets->options->scope);
        mark_changed(targets, target);
    }
    return target;
}

static bool take_in_entry(int parent, const char *entry, void *targets)
{
    (void)parent;
    take_in(targets, (int)strtol(entry, NULL, 10));
    return false;
}

static void take_in_chosen(struct targets *targets, int pid, __u32 flags)
{
    struct target *target = take_in(targets, pid);
    if (target)
        add_to_scope(targets, target, flags);
}

void targets_scan(struct targets *targets)
{
    const struct scope *scope = &targets->options->scope;
    if (!targets->by_pid.count) {
        VECTOR_FOR_EACH (pid, &scope->pids)
            take_in_chosen(targets, *pid, SCOPE_MEMBER);
        if (scope->command_pid)
            take_in_chosen(targets, scope->command_pid, SCOPE_MEMBER | SCOPE_INHERITED);
    }
    TARGETS_FOR_EACH (target, targets) {
        keep_thread(targets, target);
        take_in(targets, target->process.pid);
    }
    if (scope_is_open(scope))
        procfs_find_entry(AT_FDCWD, "/proc", take_in_entry, targets);
    targets_prepare(targets);
}

static void start_child(struct targets *targets, struct target *child, const struct target *parent)
{
    end_program(targets, child);
    child->scope_flags = parent && parent->scope_flags & SCOPE_INHERITED ? parent->scope_flags : 0;
    child->parent_pid = parent ? parent->process.pid : 0;
    if (!parent)
        return;
    child->knows_code =
        parent->knows_code && address_space_copy(&child->process.code, &parent->process.code);
    /* The fork of a .NET process runs no managed code, and must get no probe. */
    child->names.namer = parent->names.namer;
    memcpy(child->process.comm, parent->process.comm, sizeof(child->process.comm));
    memcpy(child->process.application, parent->process.application,
           sizeof(child->process.application));
}

static void map_code(struct targets *targets, struct target *target, const struct mapping *mapping)
{
    /* The kernel does not report unmapping, so a list that keeps growing is read afresh. */
    if (target->process.code.mappings.count > SPARE_MAPPINGS + 2 * target->mappings_read) {
        address_space_free(&target->process.code);
        target->knows_code = false;
    }
    uint64_t replacements = target->process.code.replacements;
    target->knows_code &= address_space_add(&target->process.code, *mapping);
    bool replaced = target->process.code.replacements != replacements;
    targets->code_was_replaced |= replaced && target->in_scope;
    target->files_changed |= replaced || mapping_is_file(mapping) || mapping->path[0] == '[';
}

static bool depends_on_thread(const struct target *target, int thread_id)
{
    GROUPS_FOR_EACH (group, &target->events)
        if (group->probes.meter && group->probes.thread_id == thread_id)
            return true;
    return thread_id == target->process.thread_id || thread_id == target->process.pid;
}

static void end_thread(struct targets *targets, struct target *target)
{
    if (target->exited_at || keep_thread(targets, target))
        return;
    target->exited_at = clock_now();
    if (!VECTOR_PUSH(&targets->exited, target->process.pid))
        note(targets->notes, NOTE_OUT_OF_MEMORY,
             "dotprof ran out of memory, and keeps some processes that have gone");
}

void targets_apply(struct targets *targets, const struct task_event *event)
{
    struct target *target = id_map_get_pointer(&targets->by_pid, (uint64_t)event->pid);
    const struct target *parent = id_map_get_pointer(&targets->by_pid, (uint64_t)event->parent_pid);
    bool is_inherited = event->kind == TASK_FORK && parent && parent->scope_flags & SCOPE_INHERITED;
    if (!target && event->kind != TASK_EXIT &&
        (is_inherited || scope_is_open(&targets->options->scope)))
        target = find_or_add(targets, event->pid);
    if (!target || (event->kind == TASK_EXIT && !depends_on_thread(target, event->thread_id)))
        return;
    if (event->kind == TASK_FORK) {
        start_child(targets, target, parent);
    } else if (event->kind == TASK_EXEC) {
        end_program(targets, target);
        target->knows_code = true;
    } else if (event->kind == TASK_MAP) {
        map_code(targets, target, &event->mapping);
    } else if (event->kind == TASK_EXIT) {
        end_thread(targets, target);
    }
    if (event->kind == TASK_FORK || event->kind == TASK_EXEC)
        target->wants_unwinding = target->files_changed = true;
    if (event->comm[0])
        memcpy(target->process.comm, event->comm, sizeof(event->comm));
    mark_changed(targets, target);
}

struct target *targets_sampled(struct targets *targets, const struct sample_key *key)
{
    struct target *target = find_or_add(targets, (int)key->pid);
    if (!target)
        return NULL;
    struct process *process = &target->process;
    if (!target->in_scope || !target->wants_unwinding || !target->knows_code)
        mark_changed(targets, target);
    target->wants_unwinding = true;
    if (!process->comm[0])
        read_comm(process);
    if (!process->comm[0])
        snprintf(process->comm, sizeof(process->comm), "%.15s", key->thread);
    if (target->is_changed)
        process_find_application(process);
    enter_scope(targets, target);
    /* A child that has gone, or runs another program by now, had its parent's mappings. */
    if (!target->knows_code && key->start_stack &&
        !read_code(targets, target, process->pid, key->start_stack))
        read_code(targets, target, target->parent_pid, key->start_stack);
    find_runtime(targets, target);
    return target;
}

/* Of one that is not in scope, only the first thread's exit is known. */
static bool is_gone(const struct target *target)
{
    return clock_now() - target->exited_at > LINGER && kill(target->process.pid, 0) != 0 &&
           errno == ESRCH;
}

void targets_reap(struct targets *targets)
{
    if (clock_now() - targets->reaped_at < LINGER / 2)
        return;
    targets->reaped_at = clock_now();
    size_t kept = 0;
    VECTOR_FOR_EACH (pid, &targets->exited) {
        struct target *target = id_map_get_pointer(&targets->by_pid, (uint64_t)*pid);
        if (!target || !target->exited_at) /* the pid has been used again */
            continue;
        if (!is_gone(target)) {
            targets->exited.items[kept++] = *pid;
            continue;
        }
        if (target->scope_flags)
            bpf_map_delete_elem(bpf_map__fd(targets->bpf->maps.scope_pids), pid);
        end_program(targets, target);
        id_map_remove(&targets->by_pid, (uint64_t)*pid);
        free(target);
    }
    targets->exited.count = kept;
}

void targets_note_names(struct targets *targets)
{
    TARGETS_FOR_EACH (target, targets) {
        process_names_note(&target->names);
        note_moved_probes(targets, target);
    }
}

static void mark_modules(struct targets *targets, struct target *target)
{
    VECTOR_FOR_EACH (mapping, &target->process.code.mappings)
        if (mapping->module)
            mapping->module->is_needed = true;
    GROUPS_FOR_EACH (group, &target->events)
        VECTOR_FOR_EACH (site, &group->probes.sites) {
            struct module *probed = id_map_get_pointer(&targets->modules->by_id, site->module->id);
            probed->is_needed = true;
        }
}

void targets_renew_names(struct targets *targets)
{
    TARGETS_FOR_EACH (target, targets) {
        process_names_renew(&target->names);
        mark_modules(targets, target);
    }
    symbolizer_renew(targets->symbolizer);
    modules_sweep(targets->modules);
    unwind_loader_sweep(&targets->unwind_loader);
    planning_free(&targets->prober.planning);
}
