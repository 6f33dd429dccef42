/* Seeded random cases, checked against models that are too simple to be wrong. */
#include "base/symbol_table.h"
#include "formats/jitlog/code_log.h"
#include "profile/pprof_reader.h"
#include "profile/pprof_writer.h"
#include "tests/unit/unit.h"

#include <stdio.h>

enum {
    ROUNDS = 100,
    RANGES = 60,
    PAGE = 4096,
};

/* Of any magnitude, so that every length of varint occurs. */
static uint64_t random_number(uint64_t *seed, unsigned most_bits)
{
    uint64_t bits = unit_random(seed) << 33 ^ unit_random(seed) << 16 ^ unit_random(seed);
    return bits >> (64 - most_bits) >> unit_random(seed) % most_bits;
}

static uint32_t random_string(struct profile *profile, uint64_t *seed)
{
    SCOPED_BUFFER(text);
    buffer_add_byte(&text, 'a');
    for (uint64_t size = random_number(seed, 8); size > 0; size--)
        buffer_add_byte(&text, (int)unit_random(seed));
    return profile_add_string(profile, buffer_span(&text));
}

/* Calls that are inlined into each other share an address and a mapping. */
static uint32_t random_location(struct profile *profile, uint64_t *seed)
{
    struct profile_location location = {.address = random_number(seed, 64)};
    if (unit_random(seed) % 3)
        location.mapping =
            profile_add_mapping(profile, (struct profile_mapping){random_string(profile, seed),
                                                                  random_string(profile, seed)});
    for (uint64_t depth = 1 + random_number(seed, 2); depth > 0; depth--) {
        struct profile_function function = {random_string(profile, seed),
                                            random_string(profile, seed),
                                            random_string(profile, seed)};
        location.function = profile_add_function(profile, function);
        location.line = (uint32_t)random_number(seed, 32);
        location.inlined_into = profile_add_location(profile, location);
    }
    return location.inlined_into;
}

static void add_random_sample(struct profile *profile, uint64_t *seed)
{
    struct profile_label labels[4] = {0};
    uint32_t stack[8];
    struct profile_sample sample = {labels, random_number(seed, 2), stack, random_number(seed, 3)};
    for (size_t i = 0; i < sample.label_count; i++) {
        labels[i].key = random_string(profile, seed);
        if (unit_random(seed) % 2)
            labels[i].text = random_string(profile, seed);
        else
            labels[i].number = (int64_t)random_number(seed, 64);
    }
    for (size_t i = 0; i < sample.location_count; i++) {
        uint32_t known = (uint32_t)unit_random(seed) % (intern_count(&profile->locations) + 1);
        stack[i] = known && unit_random(seed) % 2 ? known : random_location(profile, seed);
    }
    int64_t *values = profile_values(profile, profile_add_sample(profile, sample));
    for (size_t i = 0; i < profile->type_count; i++)
        values[i] = (int64_t)random_number(seed, 56) * (unit_random(seed) % 8 ? 1 : -1);
}

static void fill_at_random(struct profile *profile, uint64_t *seed)
{
    for (uint64_t count = 1 + random_number(seed, 6); count > 0; count--)
        profile_add_type(profile, (struct profile_value_type){random_string(profile, seed),
                                                              random_string(profile, seed)});
    for (uint64_t count = random_number(seed, 5); count > 0; count--)
        add_random_sample(profile, seed);
    for (uint64_t count = random_number(seed, 2); count > 0; count--)
        assert_true(VECTOR_PUSH(&profile->comments, random_string(profile, seed)));
    profile->period_type = profile->types[0];
    profile->default_type = profile->types[profile->type_count - 1].name;
    profile->period = (int64_t)random_number(seed, 63);
    profile->start_time = (int64_t)random_number(seed, 62);
    profile->duration = (int64_t)random_number(seed, 62);
}

static void describe_frames(const struct profile *p, uint32_t id, struct buffer *out)
{
    for (; id; id = profile_location(p, id).inlined_into) {
        struct profile_location at = profile_location(p, id);
        struct profile_function function = profile_function(p, at.function);
        struct profile_mapping mapping = profile_mapping(p, at.mapping);
        buffer_printf(out, "%lx %u\t%s\t%s\t%s\t%s\t%s\n", at.address, at.line,
                      profile_string(p, function.name), profile_string(p, function.system_name),
                      profile_string(p, function.file), profile_string(p, mapping.file),
                      profile_string(p, mapping.build_id));
    }
    buffer_add_byte(out, '\n');
}

/* All of its content, and none of its ids. */
static void describe(const struct profile *p, struct buffer *out)
{
    buffer_printf(out, "%ld %ld %ld\t%s\t%s\t%s\n", p->start_time, p->duration, p->period,
                  profile_string(p, p->period_type.name), profile_string(p, p->period_type.unit),
                  profile_string(p, p->default_type));
    for (size_t i = 0; i < p->type_count; i++)
        buffer_printf(out, "%s\t%s\n", profile_string(p, p->types[i].name),
                      profile_string(p, p->types[i].unit));
    VECTOR_FOR_EACH (comment, &p->comments)
        buffer_printf(out, "# %s\n", profile_string(p, *comment));
    for (uint32_t id = 1; id <= intern_count(&p->samples); id++) {
        struct profile_sample sample = profile_sample(p, id);
        for (size_t i = 0; i < p->type_count; i++)
            buffer_printf(out, "%ld ", profile_values(p, id)[i]);
        for (size_t i = 0; i < sample.label_count; i++)
            buffer_printf(out, "%s\t%s\t%ld\n", profile_string(p, sample.labels[i].key),
                          profile_string(p, sample.labels[i].text), sample.labels[i].number);
        for (size_t i = 0; i < sample.location_count; i++)
            describe_frames(p, sample.locations[i], out);
    }
}

TEST(any_profile_is_read_back_as_it_was_written)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        SCOPED_BUFFER(file);
        SCOPED_BUFFER(before);
        SCOPED_BUFFER(after);
        struct profile written = {0}, read = {0};
        fill_at_random(&written, &(uint64_t){round});
        (round % 2 ? pprof_write : pprof_write_plain)(&written, &file);
        assert_null(pprof_read(buffer_span(&file), &read));
        describe(&written, &before);
        describe(&read, &after);
        assert_string_equal(buffer_text(&before), buffer_text(&after));
        profile_free(&written);
        profile_free(&read);
    }
}

struct range {
    uint64_t start, size, time;
    unsigned rank;
    char name[8];
};

/* They overlap, share starts and cross pages; in every other round, near the end of memory. */
static void make_ranges(struct range *ranges, uint64_t seed)
{
    uint64_t base = seed % 2 ? -UINT64_C(64) * PAGE : 0;
    for (unsigned i = 0; i < RANGES; i++) {
        ranges[i].start = base + unit_random(&seed) % 128 * 1000;
        ranges[i].size = 1 + random_number(&seed, 14);
        ranges[i].time = 1 + i / 2;
        ranges[i].rank = unit_random(&seed) % 4;
        snprintf(ranges[i].name, sizeof(ranges[i].name), "%u", i);
    }
}

/* Each side of each range's two ends. */
static uint64_t edge(const struct range *ranges, size_t index)
{
    const struct range *range = &ranges[index / 4];
    return range->start + (index & 2 ? range->size : 0) - (index & 1);
}

static void assert_found(const char *name, const struct range *range, uint64_t address)
{
    bool holds = range && address - range->start < range->size;
    assert_string_equal(name ? name : "none", holds ? range->name : "none");
}

TEST(a_symbol_is_the_best_of_those_that_start_nearest)
{
    for (uint64_t round = 0; round < ROUNDS; round++) {
        struct range ranges[RANGES];
        struct symbol_table table = {0};
        make_ranges(ranges, round);
        for (const struct range *r = ranges; r < ranges + RANGES; r++)
            assert_true(
                symbol_table_add(&table, r->start, (uint32_t)r->size, span_from(r->name), r->rank));
        symbol_table_sort(&table);
        for (size_t i = 0; i < 4 * RANGES; i++) {
            const struct range *best = NULL;
            uint64_t address = edge(ranges, i);
            for (const struct range *r = ranges; r < ranges + RANGES; r++)
                if (r->start <= address && (!best || r->start > best->start ||
                                            (r->start == best->start && r->rank > best->rank)))
                    best = r;
            assert_found(symbol_table_find(&table, address), best, address);
        }
        symbol_table_free(&table);
    }
}

TEST(logged_code_is_the_latest_that_was_there_at_the_time)
{
    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        struct range ranges[RANGES];
        struct code_log log = {0};
        make_ranges(ranges, round);
        for (const struct range *r = ranges; r < ranges + RANGES; r++)
            assert_true(code_log_add(&log, r->start, r->size, r->time, span_from(r->name)));
        for (size_t i = 0; i < 4 * RANGES; i++) {
            const struct range *latest = NULL;
            uint64_t address = edge(ranges, i), time = unit_random(&seed) % RANGES;
            for (const struct range *r = ranges; r < ranges + RANGES; r++)
                if (address - r->start < r->size && r->time <= time)
                    latest = r;
            assert_found(code_log_find(&log, address, time), latest, address);
        }
        code_log_free(&log);
    }
}
