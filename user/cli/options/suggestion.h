/* Finds the word that a mistyped one was meant to be. */
#pragma once

#include "base/span.h"

struct suggestion {
    struct span typed;
    struct span best; /* empty while no word is near */
    size_t distance;
};

static inline struct suggestion suggestion_for(struct span typed)
{
    return (struct suggestion){.typed = typed};
}

/* Of words that are equally near, the first wins. */
void suggestion_offer(struct suggestion *suggestion, struct span word);
