/*
 * Chooses among items that cost too much to take all. Each level is half as likely to be chosen as
 * the one before. A sum over the chosen, each times its weight, is right on average.
 */
#pragma once

#include <stdint.h>

enum {
    DRAW_LEVELS = 8,
};

/* A zeroed one has no items. Add them all, plan, and then ask once for each. */
struct draw {
    struct draw_level {
        double cost, chance, position;
    } levels[DRAW_LEVELS];
};

static inline void draw_add(struct draw *draw, unsigned level, uint64_t cost)
{
    draw->levels[level].cost += (double)cost;
}

/* So that the chosen cost this much on average, or all are chosen. */
void draw_plan(struct draw *draw, uint64_t budget);
/* The weight of a level's next item: 0 if it is not chosen, and 1 if it was sure to be. */
double draw_next(struct draw *draw, unsigned level);

/* From 0 up to 1, and not to be foreseen by another process. */
double random_fraction(void);
