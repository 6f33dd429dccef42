#include "process/procfs.h"
#include "symbols/symbolizer.h"
#include "tests/unit/unit.h"

#include <unistd.h>

/* Names the tests' own process. */
struct bench {
    struct profile profile;
    struct notes notes;
    struct modules modules;
    struct symbol_options options;
    struct symbolizer symbolizer;
    struct process process;
    struct process_names names;
};

static void read_code(struct bench *bench)
{
    SCOPED_BUFFER(maps);
    address_space_free(&bench->process.code);
    assert_true(procfs_read(bench->process.directory, "maps", &maps));
    assert_true(
        address_space_read(&bench->process.code, buffer_span(&maps), true, &bench->modules.paths));
}

static void bench_open(struct bench *bench)
{
    *bench = (struct bench){.modules.notes = &bench->notes};
    bench->symbolizer.context = (struct symbol_context){
        &bench->options, &bench->modules, &bench->notes, .frames.profile = &bench->profile};
    process_init(&bench->process, getpid());
    assert_true(process_open(&bench->process));
    read_code(bench);
    process_names_init(&bench->names, &bench->symbolizer, &bench->process);
}

static void bench_close(struct bench *bench)
{
    process_names_close(&bench->names);
    process_free(&bench->process);
    symbolizer_free(&bench->symbolizer);
    modules_free(&bench->modules);
    notes_free(&bench->notes);
    profile_free(&bench->profile);
}

static uint32_t locate(struct bench *bench, uintptr_t address)
{
    struct frame_query query = {.process = &bench->process, .address = address};
    query.mapping = address_space_find(&bench->process.code, address);
    return symbolizer_locate(&bench->symbolizer, &bench->names, &query);
}

static const char *name_of(struct bench *bench, uint32_t location)
{
    uint32_t function = profile_location(&bench->profile, location).function;
    return profile_string(&bench->profile, profile_function(&bench->profile, function).name);
}

static void renew(struct bench *bench)
{
    process_names_renew(&bench->names);
    symbolizer_renew(&bench->symbolizer);
    modules_sweep(&bench->modules);
    profile_free(&bench->profile);
    bench->profile = (struct profile){0};
    read_code(bench);
}

TEST(frames_are_named_as_they_come)
{
    struct bench bench;
    bench_open(&bench);
    uint32_t first = locate(&bench, (uintptr_t)unit_random);
    assert_string_equal(name_of(&bench, first), "[unit-tests]");
    symbolizer_resolve(&bench.symbolizer);
    uint32_t second = locate(&bench, (uintptr_t)unit_register);
    symbolizer_resolve(&bench.symbolizer);
    assert_string_equal(name_of(&bench, first), "unit_random");
    assert_string_equal(name_of(&bench, second), "unit_register");
    assert_int_equal(locate(&bench, (uintptr_t)unit_random), first);
    bench_close(&bench);
}

/* libc's debug file is compressed, which libelf undoes in place. */
TEST(renewal_keeps_the_files_in_use_and_closes_the_others)
{
    struct bench bench;
    bench_open(&bench);
    uint32_t lines[2];
    for (size_t round = 0; round < COUNT_OF(lines); round++) {
        uint32_t location = locate(&bench, (uintptr_t)getppid);
        symbolizer_resolve(&bench.symbolizer);
        assert_string_equal(name_of(&bench, location), "getppid");
        lines[round] = profile_location(&bench.profile, location).line;
        renew(&bench);
        assert_int_equal(bench.modules.by_id.count, 1);
    }
    assert_int_equal(lines[1], lines[0]);
    renew(&bench);
    assert_int_equal(bench.modules.by_id.count, 0);
    bench_close(&bench);
}
