#include "base/clock.h"
#include "cli/options/values.h"
#include "tests/unit/unit.h"

TEST(durations)
{
    static const struct {
        const char *text;
        int64_t milliseconds;
    } good[] = {{"30", 30000}, {"30s", 30000},  {"1.5m", 90000}, {"500ms", 500},
                {".05", 50},   {"2h", 7200000}, {"1m30s", 90000}};
    static const char *const bad[] = {"",        "0",   "0s",   "-1",
                                      "s",       "1x",  "1m30", "1..5",
                                      "1e3",     "nan", "1,5",  "99999999999999999999",
                                      "9999999h"};
    int64_t duration;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(value_read_duration(span_from(good[i].text), &duration));
        assert_int_equal(duration, good[i].milliseconds * MILLISECOND);
    }
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(value_read_duration(span_from(bad[i]), &duration));
}

TEST(percentages)
{
    double percent;
    assert_true(value_read_percent(BYTES("1.14%"), &percent) && percent == 1.14);
    assert_true(value_read_percent(BYTES("0"), &percent) && percent == 0);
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
    assert_false(value_read_size(BYTES("M"), &size));
    assert_false(value_read_size(BYTES(""), &size));
}
