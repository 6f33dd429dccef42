#include "base/clock.h"
#include "symbols/memory_names.h"
#include "tests/tools/live_process.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

/* Names the tests' own process. */
static void bench_open(struct live_process *bench)
{
    *bench = (struct live_process){0};
    assert_true(live_process_open(bench, getpid(), NULL));
}

static void bench_close(struct live_process *bench)
{
    process_names_close(&bench->names);
    process_free(&bench->process);
    modules_free(&bench->modules);
    symbolizer_free(&bench->symbolizer);
    workers_close(&bench->workers);
    notes_free(&bench->notes);
    model_free(&bench->model);
}

static frame_id locate(struct live_process *bench, uintptr_t address)
{
    struct frame_query query = {.process = &bench->process, .address = address};
    query.mapping = address_space_find(&bench->process.code, address);
    return symbolizer_locate(&bench->symbolizer, &bench->names, &query);
}

static const char *name_of(struct live_process *bench, frame_id frame)
{
    return model_text(&bench->model, model_frame(&bench->model, frame).name).data;
}

TEST(frames_are_named_as_they_come)
{
    struct live_process bench;
    bench_open(&bench);
    frame_id first = locate(&bench, (uintptr_t)unit_random);
    assert_string_equal(name_of(&bench, first), "[unit-tests]");
    live_process_resolve(&bench);
    frame_id second = locate(&bench, (uintptr_t)unit_register);
    live_process_resolve(&bench);
    assert_string_equal(name_of(&bench, first), "unit_random");
    assert_string_equal(name_of(&bench, second), "unit_register");
    assert_int_equal(locate(&bench, (uintptr_t)unit_random), first);
    bench_close(&bench);
}

static void add_no_type(struct process_names *names, struct type_query type, struct buffer *csharp)
{
    (void)names, (void)type, (void)csharp;
}

TEST(a_look_up_that_had_no_time_is_not_blamed_on_the_process)
{
    struct live_process bench;
    SCOPED_BUFFER(name);
    bench_open(&bench);
    static const struct code_namer namer = {.add_type = add_no_type, .remedy = ""};
    process_names_set_namer(&bench.names, &namer);
    bench.names.paid_off_at = clock_now() + 60 * SECOND;
    process_names_add_type(&bench.names, (struct type_query){.handle = 8}, &name);
    assert_non_null(strstr(intern_get(&bench.notes.lines, 1).data, READING_TOO_COSTLY));

    struct frame_query query = {.process = &bench.process, .address = 8};
    assert_int_equal(memory_names_locate(&bench.names, &query), 0);
    bench.names.paid_off_at = 0; /* as when the logs took a while to search */
    memory_names_count_miss(&bench.names, &query, bench.process.setbacks);
    assert_int_equal(bench.names.too_costly, 1);
    bench_close(&bench);
}

static void open_other_files(struct live_process *bench, int count)
{
    while (count-- > 0) {
        int fd = memfd_create("other", MFD_CLOEXEC);
        assert_int_equal(write(fd, "x", 1), 1);
        assert_non_null(modules_add_file(&bench->modules, fd));
    }
}

/* libc's debug file is compressed, which libelf undoes in place. */
TEST(files_that_are_not_mapped_are_closed_once_there_are_many_and_their_frames_stay)
{
    struct live_process bench;
    bench_open(&bench);
    frame_id first = locate(&bench, (uintptr_t)getppid);
    live_process_resolve(&bench);
    const size_t open_after[] = {1 + 30, 1};
    for (size_t round = 0; round < COUNT_OF(open_after); round++) {
        open_other_files(&bench, 30);
        modules_mark(&bench.process.code);
        modules_sweep(&bench.modules);
        assert_int_equal(bench.modules.by_id.count, open_after[round]);
    }
    assert_true(live_process_read_code(&bench));
    open_other_files(&bench, 60);
    modules_sweep(&bench.modules);
    assert_int_equal(bench.modules.by_id.count, 0);
    assert_string_equal(name_of(&bench, first), "getppid");

    frame_id again = locate(&bench, (uintptr_t)getppid);
    live_process_resolve(&bench);
    assert_string_equal(name_of(&bench, again), "getppid");
    assert_int_equal(model_frame(&bench.model, again).line, model_frame(&bench.model, first).line);
    bench_close(&bench);
}
