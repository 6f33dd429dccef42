#include "base/cursor.h"
#include "base/intern.h"
#include "base/message.h"
#include "base/symbol_table.h"
#include "base/text.h"
#include "model/notes.h"
#include "system/file.h"
#include "system/mapped_file.h"
#include "tests/unit/unit.h"

#include <sys/mman.h>
#include <unistd.h>

TEST(cursor_stays_failed_after_a_short_read)
{
    struct cursor cursor = cursor_over(BYTES("\x01\x02\x03"));
    assert_int_equal(cursor_u16(&cursor), 0x0201);
    assert_int_equal(cursor_u16(&cursor), 0);
    assert_int_equal(cursor_u8(&cursor), 0);
    assert_true(cursor.failed);
    assert_int_equal(span_slice(BYTES("abc"), 1, UINT64_MAX).size, 0);
    assert_int_equal(span_uint(BYTES("abc"), UINT64_MAX, 2), 0);
}

TEST(cursor_reads_leb128_and_refuses_overflow)
{
    struct cursor cursor = cursor_over(BYTES("\xe5\x8e\x26\xc0\xbb\x78"));
    assert_int_equal(cursor_uleb128(&cursor), 624485);
    assert_int_equal(cursor_sleb128(&cursor), -123456);
    cursor = cursor_over(BYTES("18446744073709551616"));
    assert_int_equal(cursor_decimal(&cursor), 0);
    assert_true(cursor.failed);
    cursor = cursor_over(BYTES("no end"));
    assert_span(cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

TEST(id_map_agrees_with_an_array)
{
    struct id_map map = {0};
    uint64_t model[500] = {0}, seed = 1;
    for (int step = 1; step < 100000; step++) {
        uint64_t key = unit_random(&seed) % COUNT_OF(model);
        assert_int_equal(id_map_get(&map, key), model[key]);
        model[key] = unit_random(&seed) % 2 ? (uint64_t)step : 0;
        if (model[key])
            assert_true(id_map_put(&map, key, model[key]));
        else
            id_map_remove(&map, key);
    }
    id_map_free(&map);
}

TEST(intern_keeps_keys_apart_when_hashes_collide)
{
    struct intern intern = {0};
    assert_int_equal(intern_add(&intern, BYTES("one")), 1);
    assert_true(id_map_put(&intern.by_hash, hash_bytes(BYTES("two")), 1));
    assert_int_equal(intern_add(&intern, BYTES("two")), 2);
    assert_int_equal(intern_find(&intern, BYTES("one")), 1);
    assert_int_equal(intern_find(&intern, BYTES("two")), 2);
    intern_free(&intern);
}

TEST(text_is_made_printable)
{
    SCOPED_BUFFER(out);
    text_add_printable(&out, BYTES("é😀\x1b\n\xc2\x9b|\xed\xa0\x80|\xc0\xaf|\xe2\x82"));
    assert_span(buffer_span(&out), "é😀����|���|��|��");
}

TEST(text_cannot_reorder_a_line_or_hide_in_it)
{
    /* All of Unicode's Bidi_Control characters; then separators, and invisible ones. */
    static const uint16_t refused[] = {0x061c, 0x200e, 0x200f, 0x202a, 0x202b, 0x202c, 0x202d,
                                       0x202e, 0x2066, 0x2067, 0x2068, 0x2069, 0x2028, 0x2029,
                                       0x00ad, 0x200b, 0x2060, 0xfeff, 0xfffb};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        SCOPED_BUFFER(text);
        SCOPED_BUFFER(out);
        text_add_utf16(&text, SPAN_OF(refused[i]));
        text_add_printable(&out, buffer_span(&text));
        assert_span(buffer_span(&out), refused[i] < 0x800 ? "��" : "���");
    }
    SCOPED_BUFFER(out);
    text_add_printable(&out, BYTES("\U000e0041|\u05e9\u0645\u200c\u200d\u2027\u202f\u2070"));
    assert_span(buffer_span(&out), "����|\u05e9\u0645\u200c\u200d\u2027\u202f\u2070");
}

TEST(every_byte_is_judged_at_every_place_in_a_long_text)
{
    for (int byte = 0; byte < 256; byte++) {
        for (size_t place = 0; place < 20; place++) {
            SCOPED_BUFFER(out);
            char text[20];
            memset(text, '~', sizeof(text));
            text[place] = (char)byte;
            text_add_printable(&out, SPAN_OF(text));
            assert_int_equal(out.size, byte >= ' ' && byte <= '~' ? 20 : 22);
        }
    }
}

TEST(utf16_pairs_and_lone_surrogates)
{
    SCOPED_BUFFER(out);
    text_add_utf16(&out, BYTES("A\0\xe9\0\x3d\xd8\x00\xde\x3d\xd8Z\0\0\0X\0"));
    assert_span(buffer_span(&out), "Aé😀�Z");
}

TEST(symbols_name_only_their_own_range)
{
    struct symbol_table table = {0};
    assert_true(symbol_table_add(&table, 200, 10, BYTES("second"), 0));
    assert_true(symbol_table_add(&table, 100, 10, BYTES("malloc"), 2));
    assert_true(symbol_table_add(&table, 100, 10, BYTES("__libc_malloc"), 1));
    symbol_table_sort(&table);
    assert_null(symbol_table_find(&table, 99));
    assert_string_equal(symbol_table_find(&table, 109), "malloc");
    assert_null(symbol_table_find(&table, 110));
    assert_string_equal(symbol_table_find(&table, 200), "second");
    symbol_table_free(&table);
}

TEST(a_mapped_file_may_shrink)
{
    SCOPED_FD fd = memfd_create("shrinks", 0);
    assert_int_equal(pwrite(fd, "x", 1, 100000), 1);
    struct span bytes;
    assert_int_equal(mapped_file_open(fd, &bytes), 0);
    assert_int_equal(span_uint(bytes, 100000, 1), 'x');
    assert_int_equal(ftruncate(fd, 0), 0);
    assert_int_equal(span_uint(bytes, 100000, 1), 0);
    mapped_file_close(&bytes);
}

TEST(a_flood_of_notes_leaves_room_for_others)
{
    struct notes notes = {0};
    for (int i = 0; i < 5000; i++) {
        note_for(&notes, NOTE_LOSS, 7, "about a process, %d", i);
        note(&notes, NOTE_LOSS, "about a file, %d", i);
    }
    note_for(&notes, NOTE_LOSS, 8, "about another process");
    for (int pid = 9; pid < 5000; pid++)
        note_for(&notes, NOTE_LOSS, pid, "about process %d", pid);
    note(&notes, NOTE_EMPTY_SCOPE, "about the capture");
    assert_true(intern_find(&notes.lines, BYTES("about another process [loss]")));
    assert_true(intern_find(&notes.lines, BYTES("about the capture [empty-scope]")));
    assert_int_equal(intern_count(&notes.lines), 1001);
    assert_int_equal(notes.dropped, 2 * 5000 + 2 + 4991 - 1001);
    notes_free(&notes);
}
