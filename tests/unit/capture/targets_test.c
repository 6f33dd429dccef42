/* Process tracking, on a clock of the tests' own. No process can have these pids. */
#include "base/clock.h"
#include "capture/targets.h"
#include "tests/unit/unit.h"

#include <unistd.h>

enum {
    PARENT = 5000000,
    CHILD,
    STRANGER,
};

static struct targets targets;
static struct notes notes;
static int programs, gone;
static bool has_other_thread, has_other_program;

static void begin_program(void *context, struct target *target)
{
    (void)context, (void)target;
    programs++;
}

static void end_program(void *context, struct target *target)
{
    (void)context, (void)target;
    programs--;
}

static bool keep_thread(void *context, struct target *target)
{
    (void)context, (void)target;
    return has_other_thread;
}

static bool runs_another(void *context, const struct target *target)
{
    (void)context, (void)target;
    return has_other_program;
}

static void on_gone(void *context, struct target *target)
{
    (void)context, (void)target;
    gone++;
}

static struct target *begin(bool follows_all, unsigned scope_flags)
{
    targets_init(
        &targets,
        (struct target_hooks){begin_program, end_program, keep_thread, runs_another, on_gone, NULL},
        follows_all, &notes);
    gone = has_other_thread = has_other_program = false;
    struct target *parent = targets_find_or_add(&targets, PARENT);
    parent->scope_flags = scope_flags;
    parent->knows_code = parent->in_scope = true;
    return parent;
}

static void end(void)
{
    targets_free(&targets);
    assert_int_equal(programs, 0);
}

static void apply(enum task_event_kind kind, int pid, int thread_id, int64_t now)
{
    targets_apply(&targets,
                  &(struct task_event){
                      .kind = kind, .pid = pid, .parent_pid = PARENT, .thread_id = thread_id},
                  now);
}

static void map(int pid, uint64_t inode)
{
    struct mapping code = {.start = 0x1000, .end = 0x2000, .inode = inode, .path = "/lib.so"};
    targets_apply(&targets, &(struct task_event){.kind = TASK_MAP, .pid = pid, .mapping = code}, 0);
}

TEST(a_child_has_its_parents_code_and_runtime_until_it_execs)
{
    static const struct runtime runtime;
    begin(false, SCOPE_MEMBER | SCOPE_INHERITED)->runtime = &runtime;
    map(PARENT, 7);
    apply(TASK_FORK, CHILD, CHILD, 0);
    const struct target *child = targets_find(&targets, CHILD);
    assert_int_equal(address_space_find(&child->process.code, 0x1800)->inode, 7);
    assert_ptr_equal(child->runtime, &runtime);

    apply(TASK_EXEC, CHILD, CHILD, 0);
    assert_null(address_space_find(&child->process.code, 0x1800));
    assert_null(child->runtime);
    assert_true(child->knows_code && child->is_changed);
    assert_int_equal(child->scope_flags, SCOPE_MEMBER | SCOPE_INHERITED);
    end();
}

TEST(other_processes_are_followed_only_if_the_scope_may_select_them)
{
    for (int follows_all = false; follows_all <= true; follows_all++) {
        begin(follows_all, SCOPE_MEMBER);
        apply(TASK_FORK, CHILD, CHILD, 0);
        apply(TASK_EXIT, STRANGER, STRANGER, 0);
        const struct target *child = targets_find(&targets, CHILD);
        assert_int_equal(child != NULL, follows_all);
        assert_true(!child || !child->scope_flags);
        assert_null(targets_find(&targets, STRANGER));
        end();
    }
}

TEST(code_that_takes_the_place_of_other_code_is_reported)
{
    const struct target *target = begin(false, SCOPE_MEMBER);
    map(PARENT, 7);
    assert_false(target->code_was_replaced);
    map(PARENT, 8);
    assert_true(target->code_was_replaced);
    assert_int_equal(targets.changed.count, 1);
    end();
}

TEST(a_process_ends_with_its_last_thread_and_is_kept_for_its_last_samples)
{
    const struct target *target = begin(false, SCOPE_MEMBER);
    apply(TASK_EXIT, PARENT, CHILD, SECOND); /* a thread that nothing depends on */
    has_other_thread = true;
    apply(TASK_EXIT, PARENT, PARENT, SECOND);
    assert_int_equal(target->exited_at, 0);
    has_other_thread = false;
    apply(TASK_EXIT, PARENT, PARENT, 2 * SECOND);
    targets_reap(&targets, 2400 * MILLISECOND);
    assert_ptr_equal(targets_find(&targets, PARENT), target);
    targets_reap(&targets, 2700 * MILLISECOND);
    assert_null(targets_find(&targets, PARENT));
    assert_int_equal(gone, 1);
    end();
}

TEST(a_pid_that_is_used_again_or_still_alive_is_not_forgotten)
{
    begin(true, 0);
    apply(TASK_FORK, CHILD, CHILD, 0);
    apply(TASK_EXIT, CHILD, CHILD, SECOND);
    apply(TASK_FORK, CHILD, CHILD, SECOND);
    apply(TASK_FORK, getpid(), getpid(), 0);
    apply(TASK_EXIT, getpid(), getpid(), SECOND);
    targets_reap(&targets, 9 * SECOND);
    assert_int_equal(gone, 0);
    assert_int_equal(targets_find(&targets, CHILD)->exited_at, 0);
    end();
}

TEST(exits_and_execs_whose_reports_were_lost_are_found)
{
    static const struct runtime runtime;
    begin(true, 0);
    struct target *alive = targets_find_or_add(&targets, getpid());
    alive->runtime = &runtime;
    targets_check_all(&targets, SECOND);
    targets_reap(&targets, 2 * SECOND);
    assert_null(targets_find(&targets, PARENT));
    assert_int_equal(gone, 1);
    assert_ptr_equal(alive->runtime, &runtime);
    has_other_program = true;
    targets_check_all(&targets, 3 * SECOND);
    assert_null(alive->runtime);
    assert_int_equal(alive->exited_at, 0);
    end();
}
