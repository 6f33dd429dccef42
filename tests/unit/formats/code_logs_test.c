#include "formats/assembly/r2rmap.h"
#include "formats/jitlog/jitdump.h"
#include "formats/jitlog/perf_map.h"
#include "tests/unit/unit.h"

static void add_header(struct buffer *file, uint64_t flags)
{
    buffer_add(file, BYTES("DTiJ\1\0\0\0\x28\0\0\0\x3e\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0"));
    buffer_add_uint(file, flags, 8);
}

static void add_record(struct buffer *file, int kind, uint64_t time, const uint64_t *words,
                       size_t count, size_t rest)
{
    buffer_add_uint(file, (uint64_t)kind, 4);
    buffer_add_uint(file, 16 + count * 8 + rest, 4);
    buffer_add_uint(file, time, 8);
    for (size_t i = 0; i < count; i++)
        buffer_add_uint(file, words[i], 8);
}

static void add_load(struct buffer *file, uint64_t time, uint64_t start, uint64_t size,
                     const char *name)
{
    add_record(file, 0, time, (uint64_t[]){1, start, start, size, 0}, 5, strlen(name) + 1 + size);
    buffer_add(file, (struct span){name, strlen(name) + 1});
    for (uint64_t i = 0; i < size; i++)
        buffer_add_byte(file, 0x90);
}

static void add_history(struct buffer *file)
{
    add_header(file, 0);
    add_load(file, 10, 0x1ff0, 0x20, "first");
    add_record(file, 2, 15, (uint64_t[]){0, 0}, 2, 0);
    add_load(file, 20, 0x1ff0, 0x20, "second");
    add_record(file, 1, 30, (uint64_t[]){1, 0x9000, 0x1ff0, 0x9000, 0x20, 0}, 6, 0);
}

static void assert_history(const struct code_log *log)
{
    assert_null(code_log_find(log, 0x2000, 9));
    assert_string_equal(code_log_find(log, 0x2000, 19), "first");
    assert_string_equal(code_log_find(log, 0x200f, 29), "second");
    assert_null(code_log_find(log, 0x2010, 29));
    assert_null(code_log_find(log, 0x9000, 29));
    assert_null(code_log_find(log, 0x2000, 30));
    assert_string_equal(code_log_find(log, 0x901f, 30), "second");
    assert_int_equal(log->replacements, 2);
}

TEST(jitdump_reads_the_same_wherever_it_is_cut)
{
    SCOPED_BUFFER(file);
    add_history(&file);
    for (size_t cut = 0; cut <= file.size; cut++) {
        struct jitdump dump = {0};
        struct code_log log = {0};
        jitdump_read(&dump, span_head(buffer_span(&file), cut), &log);
        jitdump_read(&dump, span_after(buffer_span(&file), dump.offset), &log);
        assert_null(dump.problem);
        assert_int_equal(dump.offset, file.size);
        assert_history(&log);
        code_log_free(&log);
    }
}

TEST(jitdump_keeps_what_came_before_a_corrupt_record)
{
    SCOPED_BUFFER(file);
    add_history(&file);
    size_t good = file.size;
    buffer_add(&file, BYTES("\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"));
    struct jitdump dump = {0};
    struct code_log log = {0};
    jitdump_read(&dump, buffer_span(&file), &log);
    assert_non_null(dump.problem);
    assert_int_equal(dump.offset, good);
    assert_history(&log);
    code_log_free(&log);
}

TEST(jitdump_with_a_cycle_counter_has_no_times)
{
    SCOPED_BUFFER(file);
    add_header(&file, 1);
    add_load(&file, UINT64_MAX, 0x1000, 1, "method");
    struct code_log log = {0};
    jitdump_read(&(struct jitdump){0}, buffer_span(&file), &log);
    assert_string_equal(code_log_find(&log, 0x1000, 5), "method");
    code_log_free(&log);
}

TEST(perf_map_waits_for_whole_lines)
{
    struct span text = BYTES("\xef\xbb\xbf"
                             "0x1000 10 old\r\n\nnonsense\n2000\t1F\tA B \n1000 8 new\n3000 10 cu");
    struct code_log log = {0};
    uint64_t refused = 0;
    assert_int_equal(perf_map_read(text, &log, &refused), text.size - strlen("3000 10 cu"));
    assert_int_equal(refused, 1);
    assert_string_equal(code_log_find(&log, 0x1000, 0), "new");
    assert_string_equal(code_log_find(&log, 0x201e, 0), "A B");
    assert_null(code_log_find(&log, 0x3000, 0));
    code_log_free(&log);
}

#define SIGNATURE_ROW "FFFFFFFF 00 00112233445566778899AABBCCDDEEFF"

TEST(r2rmap_reads_the_same_however_it_was_saved)
{
    static const char *const texts[] = {
        SIGNATURE_ROW "\nFFFFFFFE 00 1\n000010A0 0B C::A()\n00002000 1FFFF int C::B(int, int)\n",
        "\xef\xbb\xbf" SIGNATURE_ROW "\r\n000010A0 0B C::A()\r\n00002000 1FFFF int C::B(int, int)",
        "\n\n00002000 1ffff int C::B(int, int)  \n \n000010a0\t0b\tC::A()\nffffffff 00 "
        "00112233445566778899aabbccddeeff\n",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        SCOPED_BUFFER(problem);
        struct r2rmap map = {0};
        assert_true(r2rmap_read(span_from(texts[i]), &map, &problem));
        assert_memory_equal(map.signature,
                            "\x00\x11\x22\x33\x44\x55\x66\x77\x88\x99\xaa\xbb\xcc\xdd\xee\xff", 16);
        assert_string_equal(symbol_table_find(&map.methods, 0x10aa), "C::A()");
        assert_null(symbol_table_find(&map.methods, 0x10ab));
        assert_string_equal(symbol_table_find(&map.methods, 0x21ffe), "int C::B(int, int)");
        symbol_table_free(&map.methods);
    }
}

TEST(r2rmap_refusals_name_the_cause)
{
    static const char *const cases[][2] = {
        {"1000 10 A\n2000 10\n", "line 2 is not \"RVA LENGTH NAME\""},
        {"100000000 10 A\n", "line 1 is not \"RVA LENGTH NAME\""},
        {"FFFFFFFF 00 0011\n", "line 1 has a signature that is not 32 hex digits"},
        {"FFFFFFFE 00 2\n", "line 1 has a format version other than 0 or 1"},
        {SIGNATURE_ROW, "it lists no method"},
        {"1000 10 A\r2000 10 B\r", "line 1 ends in a bare CR; save the file with LF or CRLF"},
        {"\xff\xfe"
         "F",
         "it is UTF-16, not UTF-8"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        SCOPED_BUFFER(problem);
        struct r2rmap map = {0};
        assert_false(r2rmap_read(span_from(cases[i][0]), &map, &problem));
        assert_span(buffer_span(&problem), cases[i][1]);
        symbol_table_free(&map.methods);
    }
}
