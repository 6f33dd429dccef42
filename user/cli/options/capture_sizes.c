#include "cli/options/capture_sizes.h"

enum {
    SMALL_RING = 2 << 20,
    USUAL_RING = 8 << 20,
    LARGEST_RING = 256 << 20,
    FEWEST_STACKS = 32 * 1024,
    FEWEST_SLEEPERS = 64 * 1024,
    /* For each CPU. */
    RING_FOR_PROBES = 16 << 10,
    RING_FOR_WAITS = 256 << 10,
    STACKS_FOR_PROBES = 256,
    STACKS_FOR_WAITS = 1024,
    SLEEPERS = 1024,
};

static uint32_t at_least(uint32_t least, uint64_t wanted)
{
    return wanted > least ? (uint32_t)wanted : least;
}

void capture_sizes_complete(struct capture_options *options, unsigned cpus)
{
    bool has_waits = captures(options, EVENT_OFFCPU);
    uint64_t each = has_waits ? RING_FOR_WAITS : RING_FOR_PROBES;
    if (captures(options, EVENT_CPU))
        each += (uint64_t)options->frequency * USUAL_RECORD_SIZE; /* a second's samples */
    uint32_t ring = options->is_low_rate ? SMALL_RING : USUAL_RING;
    while (ring < each * cpus && ring < LARGEST_RING)
        ring *= 2;
    if (!options->ring_size)
        options->ring_size = ring;
    if (!options->stack_entries)
        options->stack_entries = at_least(
            FEWEST_STACKS, (uint64_t)cpus * (has_waits ? STACKS_FOR_WAITS : STACKS_FOR_PROBES));
    if (!options->sleeper_entries)
        options->sleeper_entries = at_least(FEWEST_SLEEPERS, (uint64_t)cpus * SLEEPERS);
}
