#include "cli/options/suggestion.h"
#include "export/formats.h"
#include "profile/merge.h"
#include "profile/pprof_reader.h"
#include "profile/pprof_writer.h"
#include "report/quantity.h"
#include "report/short_name.h"
#include "tests/unit/unit.h"

static void add_type(struct profile *profile, const char *name, const char *unit)
{
    struct profile_value_type type = {.name = profile_add_text(profile, name)};
    type.unit = profile_add_text(profile, unit);
    assert_true(profile_add_type(profile, type));
}

static uint32_t add_frame(struct profile *profile, const char *name, uint32_t inlined_into)
{
    struct profile_mapping mapping = {.file = profile_add_text(profile, "Shop.dll")};
    struct profile_function function = {.name = profile_add_text(profile, name)};
    return profile_add_location(
        profile, (struct profile_location){.mapping = profile_add_mapping(profile, mapping),
                                           .function = profile_add_function(profile, function),
                                           .inlined_into = inlined_into});
}

static int64_t *add_sample(struct profile *profile, const char *leaf)
{
    uint32_t stack[2] = {add_frame(profile, "Main", 0)};
    stack[1] = stack[0];
    stack[0] = add_frame(profile, leaf, add_frame(profile, "Caller", 0));
    static const char *const keys[] = {"process", "type", "pid", "pause"};
    struct profile_label labels[COUNT_OF(keys)] = {{.text = profile_add_text(profile, "Shop")}};
    labels[1].text = labels[0].text;
    labels[2].number = labels[3].number = 7;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        labels[i].key = profile_add_text(profile, keys[i]);
    struct profile_sample sample = {labels, COUNT_OF(labels), stack, COUNT_OF(stack)};
    return profile_values(profile, profile_add_sample(profile, sample));
}

static void assert_folded(const struct profile *profile, const char *type, const char *expected)
{
    SCOPED_BUFFER(text);
    export_profile(FORMAT_FOLDED, profile, &(struct report_options){.type = type}, &text);
    assert_span(buffer_span(&text), expected);
}

TEST(merging_copies_only_what_counts_and_widens_the_samples)
{
    struct profile into = {0}, from = {0};
    add_type(&into, "cpu", "nanoseconds");
    add_sample(&into, "Shared")[0] = 1;
    add_sample(&into, "Older")[0] = 2;
    add_type(&from, "exceptions", "count");
    add_type(&from, "cpu", "nanoseconds");
    add_sample(&from, "Idle");
    add_sample(&from, "Newer")[0] = 4;
    add_sample(&from, "Shared")[1] = 8;
    assert_true(profile_merge(&into, &from));
    assert_folded(&into, "cpu", "Shop;Main;Caller;Older;Shop 2\nShop;Main;Caller;Shared;Shop 9\n");
    assert_folded(&into, "exceptions", "Shop;Main;Caller;Newer;Shop 4\n");
    assert_int_equal(intern_count(&into.samples), 3);
    assert_int_equal(intern_find(&into.strings, BYTES("Idle")), 0);
    profile_free(&into);
    profile_free(&from);
}

TEST(an_empty_profile_renders_in_every_format)
{
    struct profile profile = {0};
    for (enum report_format format = 0; format < FORMAT_COUNT; format++) {
        SCOPED_BUFFER(out);
        export_profile(format, &profile, &(struct report_options){0}, &out);
        assert_false(out.failed);
        assert_int_equal(out.size == 0, format == FORMAT_FOLDED);
    }
}

static void render_every_way(const struct profile *old, const struct profile *profile)
{
    const struct report_input inputs[] = {{old, "old"}, {profile, "new"}};
    for (enum report_format format = FORMAT_TEXT; format < FORMAT_COUNT; format++) {
        SCOPED_BUFFER(out);
        struct report_options options = {.width = 60};
        export_profile(format, profile, &options, &out);
        formats[format].write(&(struct export_request){inputs, SIDE_COUNT, &options}, &out);
        assert_false(out.failed);
    }
}

/* The sanitizers are the judges of what is read; the counts show that both outcomes occur. */
TEST(damaged_profiles_are_read_or_refused)
{
    static const char *const types[] = {"samples", "cpu",       "gc_pauses", "gc_pause",
                                        "gcs",     "loh_space", "off_cpu"};
    struct profile whole = {.start_time = 1, .duration = 1000};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        add_type(&whole, types[i], i % 2 ? "nanoseconds" : "count");
        add_sample(&whole, i % 2 ? "Odd(System.Int32)" : "[jit]")[i] = INT64_MAX >> (4 * i + 1);
    }
    SCOPED_BUFFER(good);
    pprof_write_plain(&whole, &good);
    uint64_t seed = 1;
    size_t counts[2] = {0};
    for (size_t round = 0; round < 3000; round++) {
        SCOPED_BUFFER(bad);
        buffer_add(&bad, span_head(buffer_span(&good), round < good.size ? round : SIZE_MAX));
        for (size_t i = 0; round >= good.size && i <= round % 2; i++)
            bad.data[unit_random(&seed) % bad.size] ^= (char)(1 << unit_random(&seed) % 8);
        struct profile profile = {0};
        bool is_read = !pprof_read(buffer_span(&bad), &profile);
        counts[is_read]++;
        if (is_read)
            render_every_way(&whole, &profile);
        profile_free(&profile);
    }
    assert_true(counts[false] > 1000 && counts[true] > 300);
    profile_free(&whole);
}

TEST(short_names)
{
    static const char *const cases[][BREVITY_COUNT] = {
        {"A.Box<A.B.Order>.Add(ref A.Item, int) [async]", "A.Box<Order>.Add(ref Item, int) [async]",
         "A.Box<Order>.Add(..) [async]"},
        {"shop::operator<(std::string const&)", "shop::operator<(string const&)",
         "shop::operator<(..)"},
        {"net/http.(*conn).serve", "net/http.(*conn).serve", "net/http.(*conn).serve"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        for (enum brevity brevity = 0; brevity < BREVITY_COUNT; brevity++) {
            SCOPED_BUFFER(name);
            short_name_add(&name, cases[i][0], brevity);
            assert_span(buffer_span(&name), cases[i][brevity]);
        }
    }
}

TEST(quantities)
{
    assert_string_equal(quantity_of(999499, "nanoseconds").text, "999 us");
    assert_string_equal(quantity_of(999500, "nanoseconds").text, "1.00 ms");
    assert_string_equal(quantity_of(-12345, "microseconds").text, "-12.3 ms");
    assert_string_equal(quantity_of(7200, "seconds").text, "7200 s");
    assert_string_equal(quantity_of(1536, "bytes").text, "1.5 KiB");
    assert_string_equal(quantity_of(1234567890123, "count").text, "1.23 T");
    assert_string_equal(quantity_of(0.25, "count").text, "0.25");
}

TEST(suggestions)
{
    static const char *const cases[][2] = {{"reprot", "report"}, {"recrd", "record"},
                                           {"DIFF", "diff"},     {"rep", "report"},
                                           {"ls", ""},           {"dotnet", ""}};
    static const char *const words[] = {"record", "report", "diff", "doctor"};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct suggestion suggestion = {.typed = span_from(cases[i][0])};
        for (size_t j = 0; j < COUNT_OF(words); j++)
            suggestion_offer(&suggestion, span_from(words[j]));
        assert_span(suggestion.best, cases[i][1]);
    }
}
