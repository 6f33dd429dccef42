#include "base/draw.h"

#include "base/id_map.h"

double random_fraction(void)
{
    static _Thread_local uint64_t count;
    count++;
    return (double)(hash_bytes(SPAN_OF(count)) >> 11) * 0x1p-53;
}

void draw_plan(struct draw *draw, uint64_t budget)
{
    double left = (double)budget;
    for (unsigned first = 0; first < DRAW_LEVELS; first++) {
        struct draw_level *level = &draw->levels[first];
        double wanted = 0;
        for (unsigned i = first; i < DRAW_LEVELS; i++)
            wanted += draw->levels[i].cost / (1 << (i - first));
        level->chance = wanted <= left ? 1 : left / wanted;
        level->position = random_fraction();
        left -= level->chance * level->cost;
    }
}

/* Every so many, from a random start, which varies less than a coin for each. */
double draw_next(struct draw *draw, unsigned level)
{
    struct draw_level *own = &draw->levels[level];
    own->position += own->chance;
    if (own->position < 1)
        return 0;
    own->position -= 1;
    return 1 / own->chance;
}
