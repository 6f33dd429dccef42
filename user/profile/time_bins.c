#include "profile/time_bins.h"

#include "base/clock.h"
#include "profile/timeline.h"

enum {
    STEP_BITS = 33,
    COLUMN_BITS = 5,
    ROW_BITS = 64 - STEP_BITS - COLUMN_BITS,
    MOST_FINE_BINS = 128 * 1024,
    MOST_BINS = 1024 * 1024,
    /* Bytes in a compressed file, as measured. */
    TIMED_SAMPLE_SIZE = 8,
    SAMPLE_SIZE = 10,
    LOCATION_SIZE = 8,
    TEXT_RATIO = 7,
};

_Static_assert(VALUE_COUNT <= 1 << COLUMN_BITS, "a key holds the column");

#define STEP_MASK ((UINT64_C(1) << STEP_BITS) - 1)

/* Each is a multiple of the one before. From 100 ms, they are 500 ms, 1 s and 5 s. */
static int64_t next_step(int64_t step)
{
    return step == SECOND / 2 ? SECOND : 5 * step;
}

static void add_to(struct time_bins *bins, struct id_map *sums, uint64_t key, uint64_t value)
{
    uint64_t sum = id_map_get(sums, key) + value;
    if (sum)
        bins->failed |= !id_map_put(sums, key, sum);
    else
        id_map_remove(sums, key);
}

static void coarsen(struct time_bins *bins)
{
    struct id_map fewer = {0};
    uint64_t factor = (uint64_t)(next_step(bins->step) / bins->step);
    size_t position = 0;
    for (struct id_entry bin; (bin = id_map_next_entry(&bins->sums, &position)).value;)
        add_to(bins, &fewer, (bin.key & ~STEP_MASK) | (bin.key & STEP_MASK) / factor, bin.value);
    id_map_free(&bins->sums);
    bins->sums = fewer;
    bins->was_coarsened |= !bins->is_automatic || bins->step >= SECOND;
    bins->step = next_step(bins->step);
}

/* A row has a bin however long the step is, so only the others count toward the limit. */
static bool has_room(const struct time_bins *bins, int64_t length)
{
    size_t most = bins->is_automatic && bins->step < SECOND ? MOST_FINE_BINS : MOST_BINS;
    return bins->step >= 3600 * SECOND ||
           bins->sums.count + (size_t)(length / bins->step) < most + 2 * bins->rows;
}

void time_bins_add(struct time_bins *bins, size_t row, size_t column,
                   const struct observation *observation, int64_t value)
{
    int64_t start = observation->time - bins->origin, end = start + observation->duration;
    start = start > 0 ? start : 0;
    end = end > start ? end : start + 1;
    bins->rows = row < bins->rows ? bins->rows : row + 1;
    bins->failed |= row >> ROW_BITS;
    while (!bins->failed && !has_room(bins, end - start))
        coarsen(bins);
    uint64_t key = ((uint64_t)row << COLUMN_BITS | column) << STEP_BITS;
    for (int64_t at = start, given = 0; at < end && !bins->failed;) {
        int64_t step = at / bins->step;
        at = (step + 1) * bins->step < end ? (step + 1) * bins->step : end;
        /* Rounded up, so that one event counts in the step in which it began. */
        int64_t due = (int64_t)(((__int128)value * (at - start) + (value > 0) * (end - start - 1)) /
                                (end - start));
        add_to(bins, &bins->sums, key | ((uint64_t)step & STEP_MASK), (uint64_t)(due - given));
        given = due;
    }
}

static size_t size_without_times(const struct profile *profile)
{
    size_t text = 0;
    VECTOR_FOR_EACH (string, &profile->strings.keys)
        text += string->size;
    return text / TEXT_RATIO + (size_t)intern_count(&profile->samples) * SAMPLE_SIZE +
           (size_t)intern_count(&profile->locations) * LOCATION_SIZE;
}

void time_bins_flush(struct time_bins *bins, const uint32_t *samples, int64_t wall_offset,
                     struct profile *into)
{
    struct timeline *timeline = &into->timeline;
    *timeline = (struct timeline){.step = bins->step, .origin = bins->origin + wall_offset};
    /* A wait is seen a moment before the slice ends, and a sample may come a moment after. */
    int64_t first = timeline_floor(timeline, into->start_time),
            last = timeline_floor(timeline, into->start_time + into->duration - 1);
    bins->failed |= !samples || !VECTOR_RESERVE(&timeline->cells, bins->sums.count);
    size_t position = 0;
    for (struct id_entry bin;
         !bins->failed && (bin = id_map_next_entry(&bins->sums, &position)).value;) {
        int64_t time = timeline->origin + (int64_t)(bin.key & STEP_MASK) * bins->step;
        time = time > last ? last : time;
        struct timeline_cell cell = {time < first ? first : time, (int64_t)bin.value,
                                     samples[bin.key >> (STEP_BITS + COLUMN_BITS)],
                                     bin.key >> STEP_BITS & ((1 << COLUMN_BITS) - 1)};
        bins->failed |= cell.sample && !VECTOR_PUSH(&timeline->cells, cell);
    }
    id_map_free(&bins->sums);
    if (bins->failed)
        timeline_free(timeline);
    while (!bins->failed && bins->is_automatic && timeline->step < SECOND &&
           timeline_sort(timeline) * TIMED_SAMPLE_SIZE > 2 * size_without_times(into))
        timeline_coarsen(timeline, next_step(timeline->step));
}
