#include "capture/targets.h"

#include "base/clock.h"
#include "bpf/abi/scope.h"

#include <errno.h>
#include <signal.h>

/* A process's last samples come after the report of its exit. */
#define LINGER (500 * MILLISECOND)

enum {
    SPARE_MAPPINGS = 4096,
};

void targets_init(struct targets *targets, struct target_hooks hooks, bool follows_all,
                  struct notes *notes)
{
    *targets = (struct targets){.hooks = hooks, .follows_all = follows_all, .notes = notes};
}

static void begin_program(struct targets *targets, struct target *target)
{
    targets->hooks.begin_program(targets->hooks.context, target);
}

/* Leaves the target as a process of which nothing is known yet. */
static void end_program(struct targets *targets, struct target *target)
{
    int pid = target->process.pid;
    targets->hooks.end_program(targets->hooks.context, target);
    process_free(&target->process);
    *target = (struct target){.scope_flags = target->scope_flags, .parent_pid = target->parent_pid};
    process_init(&target->process, pid);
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
}

struct target *targets_find(const struct targets *targets, int pid)
{
    return id_map_get_pointer(&targets->by_pid, (uint64_t)pid);
}

struct target *targets_find_or_add(struct targets *targets, int pid)
{
    struct target *target = targets_find(targets, pid);
    if (target || !(target = id_map_put_new(&targets->by_pid, (uint64_t)pid, sizeof(*target))))
        return target;
    process_init(&target->process, pid);
    begin_program(targets, target);
    return target;
}

void targets_mark_changed(struct targets *targets, struct target *target)
{
    if (!target->is_changed)
        target->is_changed = VECTOR_PUSH(&targets->changed, target->process.pid);
}

/* `parent` may be NULL. */
static void start_child(struct targets *targets, struct target *child, const struct target *parent)
{
    end_program(targets, child);
    child->scope_flags = parent && parent->scope_flags & SCOPE_INHERITED ? parent->scope_flags : 0;
    child->parent_pid = parent ? parent->process.pid : 0;
    if (parent) {
        child->knows_code =
            parent->knows_code && address_space_copy(&child->process.code, &parent->process.code);
        /* The fork of a .NET process runs no managed code. With its runtime known, it gets no
         * probe. */
        child->runtime = parent->runtime;
        child->process.is_at_risk = parent->process.is_at_risk;
        address_space_copy(&child->process.remote, &parent->process.remote);
        memcpy(child->process.comm, parent->process.comm, sizeof(child->process.comm));
        memcpy(child->process.application, parent->process.application,
               sizeof(child->process.application));
    }
    begin_program(targets, child);
}

static void map_code(struct target *target, const struct mapping *mapping)
{
    /* The kernel does not report unmapping, so a list that keeps growing is read afresh. */
    if (target->process.code.mappings.count > SPARE_MAPPINGS + 2 * target->mappings_read) {
        address_space_free(&target->process.code);
        target->knows_code = false;
    }
    uint64_t replacements = target->process.code.replacements;
    target->knows_code &= address_space_add(&target->process.code, *mapping);
    bool replaced = target->process.code.replacements != replacements;
    target->code_was_replaced |= replaced && target->in_scope;
    target->files_changed |= replaced || mapping_is_file(mapping) || mapping->path[0] == '[';
}

static bool depends_on_thread(const struct target *target, int thread_id)
{
    return thread_id == target->process.thread_id || thread_id == target->process.pid ||
           probe_set_needs_thread(target->probes, thread_id);
}

static void end_thread(struct targets *targets, struct target *target, int64_t now)
{
    if (target->exited_at || targets->hooks.keep_thread(targets->hooks.context, target))
        return;
    target->exited_at = now;
    if (!VECTOR_PUSH(&targets->exited, target->process.pid))
        note(targets->notes, NOTE_OUT_OF_MEMORY,
             "dotprof ran out of memory, and keeps some processes that have gone");
}

void targets_apply(struct targets *targets, const struct task_event *event, int64_t now)
{
    struct target *target = targets_find(targets, event->pid);
    const struct target *parent = targets_find(targets, event->parent_pid);
    bool is_inherited = event->kind == TASK_FORK && parent && parent->scope_flags & SCOPE_INHERITED;
    if (!target && event->kind != TASK_EXIT && (is_inherited || targets->follows_all))
        target = targets_find_or_add(targets, event->pid);
    if (!target || (event->kind == TASK_EXIT && !depends_on_thread(target, event->thread_id)))
        return;
    if (event->kind == TASK_FORK) {
        start_child(targets, target, parent);
    } else if (event->kind == TASK_EXEC) {
        end_program(targets, target);
        begin_program(targets, target);
        target->knows_code = true;
    } else if (event->kind == TASK_MAP) {
        map_code(target, &event->mapping);
    } else if (event->kind == TASK_EXIT) {
        end_thread(targets, target, now);
    }
    if (event->kind == TASK_FORK || event->kind == TASK_EXEC)
        target->wants_unwinding = target->files_changed = true;
    if (event->comm[0])
        memcpy(target->process.comm, event->comm, sizeof(event->comm));
    targets_mark_changed(targets, target);
}

static bool is_absent(const struct target *target)
{
    return kill(target->process.pid, 0) != 0 && errno == ESRCH;
}

void targets_check_all(struct targets *targets, int64_t now)
{
    TARGETS_FOR_EACH (target, targets) {
        bool is_there = !is_absent(target);
        if (is_there && targets->hooks.runs_another(targets->hooks.context, target)) {
            end_program(targets, target);
            begin_program(targets, target);
        } else if (!is_there || target->process.directory >= 0) {
            end_thread(targets, target, now);
        }
    }
}

/* Of one that is not in scope, only the first thread's exit is known. */
static bool is_gone(const struct target *target, int64_t now)
{
    return now - target->exited_at > LINGER && is_absent(target);
}

void targets_reap(struct targets *targets, int64_t now)
{
    if (now - targets->reaped_at < LINGER / 2)
        return;
    targets->reaped_at = now;
    size_t kept = 0;
    VECTOR_FOR_EACH (pid, &targets->exited) {
        struct target *target = targets_find(targets, *pid);
        if (!target || !target->exited_at) /* the pid has been used again */
            continue;
        if (!is_gone(target, now)) {
            targets->exited.items[kept++] = *pid;
            continue;
        }
        targets->hooks.on_gone(targets->hooks.context, target);
        end_program(targets, target);
        id_map_remove(&targets->by_pid, (uint64_t)*pid);
        free(target);
    }
    targets->exited.count = kept;
}
