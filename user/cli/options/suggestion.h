/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include "base/span.h"

/* Set `typed`, and zero the rest. */
struct suggestion {
    struct span typed;
    struct span best; /* empty while no word is near */
    size_t distance;
};

/* Of words that are equally near, the first wins. */
void suggestion_offer(struct suggestion *suggestion, struct span word);
