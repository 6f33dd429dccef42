/* States of a heap that a real GC does not take on demand. */
#include "base/draw.h"
#include "runtimes/gc/brick_watch.h"
#include "runtimes/gc/heap_scan.h"
#include "tests/unit/unit.h"

#include <math.h>

#define BASE UINT64_C(0x7f0000000000)
#define WANTED UINT64_C(0x500000)
#define CHARS UINT64_C(0x700000)
#define FREE UINT64_C(0x600000)

/* Offsets in the memory. Each generation has one region. */
enum {
    WORD = 8,
    GENERATIONS = 0x1000,
    GENERATION_SIZE = 0x100,
    REGIONS = 0x2000,
    CURRENT = 0x3000,
    CURRENT_END = 0x3008,
    GC_INDEX = 0x3010,
    PAUSE_FLAG = 0x3018,
    BOOKKEEPING = 0x3020,
    BRICKS = 0x4000,
    YOUNG = WATCHED_SIZE,
    OLD = 3 * WATCHED_SIZE,
    MEMORY_SIZE = 4 * WATCHED_SIZE,
};

static uint64_t words[MEMORY_SIZE / WORD], bytes_read;
static struct heap_scan scan;
static struct live_gc gc;
static double found;

static bool read_words(void *context, uint64_t address, void *to, size_t size)
{
    struct span bytes = span_head(span_after(SPAN_OF(words), address - BASE), size);
    (void)context;
    memcpy(to, bytes.data, bytes.size);
    bytes_read += size;
    return bytes.size == size;
}

static const struct remote_memory memory = {read_words, NULL};

static void put(uint64_t offset, uint64_t word)
{
    words[offset / WORD] = word;
}

static struct word_meaning classify(void *context, uint64_t word)
{
    (void)context;
    return (struct word_meaning){word == WANTED, word == CHARS ? 2 : 0};
}

static bool visit(void *context, uint64_t address, const struct heap_window *window)
{
    (void)context, (void)address;
    found += window->weight;
    return true;
}

static bool may_go_on(void *context)
{
    (void)context;
    return true;
}

static void begin(uint64_t young_size, uint64_t old_size)
{
    heap_scan_free(&scan);
    scan = (struct heap_scan){0};
    memset(words, 0, sizeof(words));
    gc = (struct live_gc){
        .table = {2, GENERATION_SIZE, GENERATION_COUNT, [6] = BASE + GENERATIONS,
                  [10] = BASE + CURRENT, [15] = BASE + CURRENT_END, [32] = BASE + BOOKKEEPING},
        .pause_flags = {BASE + PAUSE_FLAG},
        .settings = {BASE + GC_INDEX},
        .free_type = FREE};
    for (uint64_t i = 0; i <= OLDEST_SMALL_GENERATION; i++) {
        uint64_t region = REGIONS + i * 64, start = BASE + (i + 1) * WATCHED_SIZE;
        put(GENERATIONS + i * GENERATION_SIZE + 56, BASE + region);
        put(region, start + (i == OLDEST_SMALL_GENERATION ? old_size : 0));
        put(region + 16, start + WATCHED_SIZE);
        put(region + 32, start);
    }
    put(CURRENT, BASE + REGIONS);
    put(CURRENT_END, BASE + YOUNG + young_size);
    put(BOOKKEEPING, BASE + BOOKKEEPING);
    put(BOOKKEEPING + 24, BASE);
    put(BOOKKEEPING + 32, BASE + MEMORY_SIZE);
    put(BOOKKEEPING + 40, BASE + BRICKS);
}

/* Returns the weights of what it found. */
static double run(uint64_t budget, struct heap_range context)
{
    struct heap_ranges contexts = {0};
    struct heap_run request = {.gc = &gc,
                               .memory = &memory,
                               .visitor = {classify, visit, may_go_on, NULL},
                               .budget = budget,
                               .survivor_budget = UINT32_MAX};
    found = 0;
    bytes_read = 0;
    assert_true(VECTOR_PUSH(&contexts.sorted, context));
    assert_true(heap_scan_update(&scan, &gc, &memory) && heap_scan_old(&scan, &request) &&
                heap_scan_young(&scan, &request, &contexts));
    VECTOR_FREE(&contexts.sorted);
    return found;
}

static int run_whole(void)
{
    return (int)run(UINT32_MAX, (struct heap_range){0});
}

static void put_gap(uint64_t offset, uint64_t size)
{
    put(offset, FREE);
    put(offset + WORD, size - 24);
}

TEST(a_heap_is_read_once_and_then_only_where_threads_allocate)
{
    begin(0x100000, 0);
    put(YOUNG + 0x100, WANTED);
    assert_int_equal(
        run(UINT32_MAX, (struct heap_range){BASE + YOUNG + 0x2000, BASE + YOUNG + 0x4000}), 1);
    put(YOUNG + 0x2000, WANTED);
    put(YOUNG + 0x100000, WANTED);
    put(CURRENT_END, BASE + YOUNG + 0x102000);
    assert_int_equal(run_whole(), 2);
    assert_in_range(bytes_read, 0x4000, 0x8000);
    assert_true(heap_scan_has_kept(&scan, BASE + YOUNG + 0x100));
    put(GC_INDEX, 1);
    assert_int_equal(run_whole(), 3);
    assert_false(heap_scan_has_kept(&scan, BASE + YOUNG + 0x100));
}

TEST(a_gap_hides_what_it_has_until_a_thread_allocates_there)
{
    begin(0x30000, 0);
    put_gap(YOUNG + 0x100, 0x10000);
    put(YOUNG + 0x8000, WANTED);
    assert_int_equal(run_whole(), 0);
    assert_true(heap_scan_is_in_gap(&scan, BASE + YOUNG + 0x8000));
    put(YOUNG + 0x100, WANTED);
    put_gap(YOUNG + 0x2100, 0xe000);
    assert_int_equal(run_whole(), 1);
    assert_int_equal(run_whole(), 0);
}

TEST(an_array_that_was_not_cleared_hides_what_it_has)
{
    begin(0x30000, 0);
    put(YOUNG + 0x100, CHARS);
    put(YOUNG + 0x108, 0x800);
    put(YOUNG + 0x1000, WANTED);
    put(YOUNG + 0x1118, WANTED);
    assert_int_equal(run_whole(), 1);
    assert_true(heap_scan_is_in_gap(&scan, BASE + YOUNG + 0x1000));
}

TEST(the_brick_table_shows_where_a_gc_has_put_an_object)
{
    begin(0, WATCHED_SIZE);
    assert_int_equal(run_whole(), 0);
    put(OLD + 0x123450, WANTED);
    put(BRICKS + (OLD + 0x120000) / BRICK_SIZE * 2, UINT64_C(0x451) << 48);
    put(GC_INDEX, 1);
    assert_int_equal(run(0, (struct heap_range){0}), 1);
    assert_in_range(bytes_read, BRICK_SIZE, 8 * BRICK_SIZE);
}

TEST(a_heap_is_not_read_in_a_pause_or_if_its_regions_are_a_cycle)
{
    begin(0, 0);
    put(PAUSE_FLAG, 1);
    assert_false(heap_scan_update(&scan, &gc, &memory));
    put(PAUSE_FLAG, 0);
    assert_true(heap_scan_update(&scan, &gc, &memory));
    put(REGIONS + 48, BASE + REGIONS);
    assert_false(heap_scan_update(&scan, &gc, &memory));
}

TEST(a_part_of_the_young_objects_stands_for_all)
{
    begin(WATCHED_SIZE, 0);
    for (uint64_t at = 0; at < WATCHED_SIZE; at += 0x1000)
        put(YOUNG + at, WANTED);
    assert_in_range(run(WATCHED_SIZE / 4, (struct heap_range){0}), 900, 1100);
    assert_in_range(bytes_read, WATCHED_SIZE / 5, WATCHED_SIZE / 3);
}

TEST(a_draw_keeps_to_its_budget_and_weighs_each_level_right)
{
    struct draw draw = {0};
    double cost = 0;
    for (unsigned level = 0; level < 4; level++)
        draw_add(&draw, level, level ? 10000 : 100);
    draw_plan(&draw, 12000);
    for (unsigned level = 0; level < 4; level++) {
        double sum = 0, count = level ? 10000 : 100;
        for (int i = 0; i < count; i++) {
            double weight = draw_next(&draw, level);
            assert_true(level || weight == 1);
            sum += weight;
            cost += weight > 0;
        }
        assert_true(fabs(sum - count) < 10);
    }
    assert_true(fabs(cost - 12000) < 5);
}
