#include "capture/trace_cache.h"
#include "cli/options/capture_sizes.h"
#include "symbols/jit_cache.h"
#include "tests/unit/unit.h"

TEST(a_cached_trace_is_found_only_for_the_same_record)
{
    struct trace_cache cache = {0};
    struct sample_key key = {.pid = 7, .user_frames = 3};
    uint64_t words[3] = {0x7f0000001000, 0x7f0000002000, 0x7f0000003000};
#define FIND(generation)                                                                           \
    trace_cache_find(&cache, trace_cache_key(&cache, &key, SPAN_OF(words), generation)).stack
    trace_cache_add(&cache, trace_cache_key(&cache, &key, SPAN_OF(words), 0), (struct trace){5, 6});
    assert_int_equal(FIND(0), 5);
    assert_int_equal(FIND(1), 0);
    for (size_t first = 0; first < 8 * sizeof(words); first++) {
        words[first / 64] ^= UINT64_C(1) << first % 64;
        assert_int_equal(FIND(0), 0);
        for (size_t second = 0; second < first; second++) {
            words[second / 64] ^= UINT64_C(1) << second % 64;
            assert_int_equal(FIND(0), 0);
            words[second / 64] ^= UINT64_C(1) << second % 64;
        }
        words[first / 64] ^= UINT64_C(1) << first % 64;
    }
    key.thread[COMM_SIZE - 1] = 1;
    assert_int_equal(FIND(0), 0);
    key.thread[COMM_SIZE - 1] = 0;
    trace_cache_clear(&cache);
    assert_int_equal(FIND(0), 0);
    trace_cache_free(&cache);
}

static struct capture_options sizes_for(unsigned events, unsigned frequency, unsigned cpus)
{
    struct capture_options options = {
        .events = events, .frequency = frequency, .is_low_rate = frequency < 20};
    capture_sizes_complete(&options, cpus);
    return options;
}

TEST(default_buffers_grow_with_the_cpus)
{
    const unsigned usual = 1U << EVENT_CPU | 1U << EVENT_GC;
    assert_int_equal(sizes_for(usual, 19, 2).ring_size, 2 << 20);
    assert_int_equal(sizes_for(usual, 19, 128).ring_size, 4 << 20);
    assert_int_equal(sizes_for(usual, 99, 2).ring_size, 8 << 20);
    assert_int_equal(sizes_for(usual, 99, 128).ring_size, 16 << 20);
    assert_int_equal(sizes_for(ALL_EVENTS, 99, 128).ring_size, 64 << 20);
    assert_int_equal(sizes_for(ALL_EVENTS, 10000, 8192).ring_size, 256 << 20);
    assert_int_equal(sizes_for(ALL_EVENTS, 99, 2).stack_entries, 32768);
    assert_int_equal(sizes_for(ALL_EVENTS, 99, 128).stack_entries, 131072);
    assert_int_equal(sizes_for(ALL_EVENTS, 99, 2).sleeper_entries, 65536);
    assert_int_equal(sizes_for(ALL_EVENTS, 99, 128).sleeper_entries, 131072);
    struct capture_options given = {
        .events = ALL_EVENTS, .ring_size = 1 << 16, .stack_entries = 1, .sleeper_entries = 2};
    capture_sizes_complete(&given, 128);
    assert_true(given.ring_size == 1 << 16 && given.stack_entries == 1 &&
                given.sleeper_entries == 2);
}

TEST(samples_that_waited_in_freed_code_do_not_get_its_successors_name)
{
    const int64_t now = 100 * SECOND;
    struct jit_method old = {.frame = 1, .can_be_freed = true}, successor = old;
    old.sure_from = now - 10 * SECOND;
    old.sure_until = now - SECOND / 2;
    successor.frame = 2;
    assert_true(jit_method_is_seasoned(&old));
    jit_method_date(&successor, &old, now);
    assert_false(jit_method_was_there(&successor, (uint64_t)(now - MILLISECOND)));
    assert_false(jit_method_is_seasoned(&successor));
}
