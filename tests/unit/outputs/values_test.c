#include "base/buffer.h"
#include "base/clock.h"
#include "base/values.h"
#include "tests/unit/unit.h"

TEST(durations)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } good[] = {{"30", 30000},        {"30s", 30000},    {"1.5m", 90000},   {"500ms", 500},
                {".05", 50},          {"2h", 7200000},   {"1m30s", 90000},  {"10S", 10000},
                {"500MS", 500},       {"7D", 604800000}, {"5 min", 300000}, {"1h 30M", 5400000},
                {"2 Hours", 7200000}, {"3000us", 3}};
    static const char *const bad[] = {
        "",         "0",    "0s",  "-1",    "s",    "1x",
        "1m30",     "1..5", "1e3", "nan",   "1,5",  "99999999999999999999",
        "9999999h", "1mo",  "1 2", "5 m s", "1. 5", "1."};
    int64_t duration;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(value_read_duration(span_from(good[i].text), &duration));
        assert_int_equal(duration, good[i].milliseconds * MILLISECOND);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(value_read_duration(span_from(bad[i]), &duration));
}

TEST(a_fraction_may_have_any_length)
{
    SCOPED_BUFFER(text);
    int64_t duration;
    uint64_t size;
    double percent;
    buffer_printf(&text, "2.%0400d", 9);
    assert_true(value_read_duration(buffer_span(&text), &duration) && duration == 2 * SECOND);
    assert_true(value_read_percent(buffer_span(&text), &percent) && percent == 2);
    buffer_add_text(&text, "k");
    assert_true(value_read_size(buffer_span(&text), &size) && size == 2048);
}

TEST(percentages)
{
    double percent;
    assert_true(value_read_percent(BYTES("1.14%"), &percent) && percent == 1.14);
    assert_true(value_read_percent(BYTES("0"), &percent) && percent == 0);
    assert_true(value_read_percent(BYTES("5 %"), &percent) && percent == 5);
    assert_false(value_read_percent(BYTES("%"), &percent));
    assert_false(value_read_percent(BYTES("nan"), &percent));
}

TEST(sizes)
{
    uint64_t size;
    assert_true(value_read_size(BYTES("64k"), &size));
    assert_int_equal(size, 65536);
    assert_true(value_read_size(BYTES("8M"), &size));
    assert_int_equal(size, 8 << 20);
    static const char *const alike[] = {"8MB",  "8mb",    "8MiB",      "8Mi",
                                        "8 MB", "8192KB", "8388608 B", "0.0078125G"};
    for (size_t i = 0; i < COUNT_OF(alike); i++) {
        assert_true(value_read_size(span_from(alike[i]), &size));
        assert_int_equal(size, 8 << 20);
    }
    assert_true(value_read_size(BYTES("4294967295G"), &size));
    assert_int_equal(size, UINT64_C(4294967295) << 30);
    static const char *const bad[] = {"M",    "",      "0",   "0K",  "1.5",
                                      "1.5B", "8MBit", "8M8", "-8M", "9999999999T"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(value_read_size(span_from(bad[i]), &size));
}

TEST(frequencies)
{
    static const char *const alike[] = {"1500", "1500hz", "1500 Hz", "1.5kHz"};
    static const char *const bad[] = {"hz", "0hz", "99.5", "99h", "99 hz hz"};
    uint64_t hertz;
    for (size_t i = 0; i < COUNT_OF(alike); i++) {
        assert_true(value_read_frequency(span_from(alike[i]), &hertz));
        assert_int_equal(hertz, 1500);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(value_read_frequency(span_from(bad[i]), &hertz));
}
