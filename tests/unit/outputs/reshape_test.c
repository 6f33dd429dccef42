#include "profile/pprof_writer.h"
#include "profile/reshape.h"
#include "tests/unit/unit.h"

#include <stdio.h>

enum {
    STACKS = 20000,
};

/* Stack N weighs N. */
static struct profile reshaped(int pods, struct shape shape)
{
    struct profile profile = {0};
    uint32_t cpu = profile_add_text(&profile, "cpu");
    assert_true(profile_add_type(&profile, (struct profile_value_type){cpu, cpu}));
    for (int i = 1; i <= STACKS; i++) {
        char name[128];
        snprintf(name, sizeof(name), "pod-%d", i % pods);
        struct profile_label pod = {.key = profile_add_text(&profile, "pod")};
        pod.text = profile_add_text(&profile, name);
        snprintf(name, sizeof(name), "%0100d", i);
        uint32_t frame = profile_add_frame(&profile, name);
        uint32_t id = profile_add_sample(&profile, (struct profile_sample){&pod, 1, &frame, 1});
        *profile_values(&profile, id) = i;
    }
    assert_true(profile_reshape(&profile, &shape));
    return profile;
}

/* Frees it, and returns how many of its samples stand for others. */
static size_t check(struct profile profile, size_t fewest, size_t most)
{
    size_t count = intern_count(&profile.samples), others = 0;
    int64_t total = 0, lightest = STACKS;
    for (uint32_t id = 1; id <= count; id++) {
        uint32_t leaf = profile_sample(&profile, id).locations[0];
        uint32_t name = profile_function(&profile, profile_location(&profile, leaf).function).name;
        int64_t value = *profile_values(&profile, id);
        bool is_other = profile_string(&profile, name)[0] == '[';
        others += is_other;
        lightest = !is_other && value < lightest ? value : lightest;
        total += value;
    }
    assert_int_equal(profile.type_count, 1);
    assert_in_range(count, fewest, most);
    assert_int_equal(total, (int64_t)STACKS * (STACKS + 1) / 2);
    assert_int_equal(lightest, STACKS + 1 - (count - others));
    assert_int_equal(profile.comments.count, others > 0);
    profile_free(&profile);
    return others;
}

TEST(a_bounded_profile_keeps_its_heaviest_stacks_and_its_total)
{
    assert_int_equal(check(reshaped(5, (struct shape){.max_samples = STACKS}), STACKS, STACKS), 0);
    assert_int_equal(check(reshaped(5, (struct shape){.max_samples = 16000}), 15000, 16000), 5);
    assert_int_equal(check(reshaped(STACKS, (struct shape){.max_samples = 100}), 90, 100), 1);

    SCOPED_BUFFER(plain);
    struct profile small = reshaped(5, (struct shape){.max_size = 1 << 20});
    pprof_write_plain(&small, &plain);
    assert_in_range(plain.size, 3 << 18, 1 << 20);
    assert_int_equal(check(small, 1000, STACKS), 5);
}
