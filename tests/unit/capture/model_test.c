#include "base/clock.h"
#include "profile/profile_sink.h"
#include "symbols/frame_names.h"
#include "symbols/jit_cache.h"
#include "tests/unit/unit.h"

static frame_id numbered_frame(struct model *model, int number)
{
    SCOPED_BUFFER(name);
    buffer_printf(&name, "Method%d", number);
    return frame_named(model, JIT_FILE, buffer_span(&name), span_from(""));
}

TEST(a_held_trace_outlives_any_number_of_other_names)
{
    struct model model = {0};
    struct sample_labels labels = {0};
    uint32_t space = 0;
    model_label_text(&model, &labels, "thread", span_from("stuck"));
    frame_id late = frame_unnamed(&model, span_from("/lib.so"), span_from("lib.so"), 16);
    struct trace held = {model_add_stack(&model, &late, 1), model_add_labels(&model, &labels)};
    model_hold(&model, held);
    struct frame inlined = {.name = model_add_text(&model, span_from("inner"))};
    inlined.inlined_into = numbered_frame(&model, -1);
    model_name_frame(&model, late, model_add_frame(&model, inlined));

    for (int i = 0; i < 300000; i++) {
        frame_id frame = numbered_frame(&model, i);
        model_remember(&model, &space, (uint64_t)i, frame);
        assert_true(model_add_stack(&model, &frame, 1));
        if (i % 5000 == 0)
            model_sweep(&model);
    }
    assert_true(model.frames.entries.count < 70000 && model.stacks.entries.count < 5100);
    assert_int_equal(model_recall(&model, space, 1), 0);
    assert_span(model_text(&model, model_frame(&model, model_recall(&model, space, 299999)).name),
                "Method299999");

    struct profile_sink sink;
    struct profile profile = {0};
    profile_sink_init(&sink, &model, 1 << EVENT_CONTENTION, 0);
    sink.sink.add(&sink.sink, &model,
                  &(struct observation){.trace = held, .values.of[VALUE_DELAY] = 5});
    profile_sink_flush(&sink, 0, &profile);
    struct profile_sample sample = profile_sample(&profile, 1);
    struct profile_location leaf = profile_location(&profile, sample.locations[0]);
    struct profile_location caller = profile_location(&profile, leaf.inlined_into);
    assert_string_equal(profile_string(&profile, profile_function(&profile, leaf.function).name),
                        "inner");
    assert_string_equal(profile_string(&profile, profile_function(&profile, caller.function).name),
                        "Method-1");
    assert_string_equal(profile_label_text(&profile, sample, "thread"), "stuck");
    assert_int_equal(profile_values(&profile, 1)[profile_find_type(&profile, "delay")], 5);
    profile_free(&profile);
    model_free(&model);
}

TEST(a_large_profile_takes_the_place_of_its_stacks)
{
    enum {
        STACKS = 50000
    };
    struct model model = {0};
    struct profile_sink sink;
    struct profile profile = {0};
    struct sample_labels labels = {0};
    model_label_number(&model, &labels, "pid", 7);
    profile_sink_init(&sink, &model, 1 << EVENT_CONTENTION, 0);
    for (int i = 1; i <= STACKS; i++) {
        frame_id frame = numbered_frame(&model, i);
        struct trace trace = {model_add_stack(&model, &frame, 1),
                              model_add_labels(&model, &labels)};
        sink.sink.add(&sink.sink, &model,
                      &(struct observation){.trace = trace, .values.of[VALUE_DELAY] = i});
    }
    profile_sink_flush(&sink, 0, &profile);

    assert_true(pool_count(&model.stacks) < STACKS / 3);
    for (uint32_t id = 1; id <= STACKS; id++) {
        SCOPED_BUFFER(name);
        buffer_printf(
            &name, "Method%lld",
            (long long)profile_values(&profile, id)[profile_find_type(&profile, "delay")]);
        struct profile_location leaf =
            profile_location(&profile, profile_sample(&profile, id).locations[0]);
        assert_string_equal(
            profile_string(&profile, profile_function(&profile, leaf.function).name),
            buffer_text(&name));
    }
    profile_free(&profile);
    model_free(&model);
}

TEST(one_address_in_two_spaces_is_two_frames)
{
    struct model model = {0};
    uint32_t first = 0, second = 0;
    model_remember(&model, &first, 0x1000, numbered_frame(&model, 1));
    assert_int_equal(model_recall(&model, second, 0x1000), 0);
    model_remember(&model, &second, 0x1000, numbered_frame(&model, 2));
    assert_int_equal(model_recall(&model, first, 0x1000), numbered_frame(&model, 1));
    assert_int_equal(model_recall(&model, second, 0x1000), numbered_frame(&model, 2));
    model_free(&model);
}

TEST(the_jit_cache_stays_bounded_when_code_has_ever_new_addresses)
{
    struct model model = {0};
    struct jit_cache cache;
    jit_cache_init(&cache, &model);
    frame_id frame = numbered_frame(&model, 1);
    for (int64_t i = 1; i <= 100000; i++) {
        struct jit_method method = {.start = (uint64_t)i * 64, .size = 64, .frame = frame};
        jit_method_date(&method, NULL, i * SECOND);
        jit_cache_add(&cache, method);
        assert_true(cache.sorted.count < 20000);
    }
    assert_null(jit_cache_find(&cache, 64));
    assert_non_null(jit_cache_find(&cache, 99500 * 64 + 63));
    jit_cache_free(&cache);
    assert_int_equal(pool_entry(&model.frames, frame)->holds, 0);
    model_free(&model);
}
