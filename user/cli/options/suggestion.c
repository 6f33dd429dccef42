#include "cli/options/suggestion.h"

#include <ctype.h>
#include <stdint.h>

enum {
    LONGEST_WORD = 40,
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* The fewest letters to add, drop, change or swap with a neighbour. Case is no difference. */
static size_t edit_distance(struct span a, struct span b)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (!i || !j) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs = tolower((uint8_t)a.data[i - 1]) != tolower((uint8_t)b.data[j - 1]);
            cost[i][j] =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[a.size][b.size];
}

void suggestion_offer(struct suggestion *suggestion, struct span word)
{
    struct span typed = suggestion->typed;
    if (typed.size < 2 || typed.size > LONGEST_WORD || word.size > LONGEST_WORD)
        return;
    size_t distance = edit_distance(typed, word);
    bool is_start = typed.size > 2 && span_equals(span_head(word, typed.size), typed);
    bool is_near = is_start || distance <= (typed.size < 6 ? 1 : 2);
    if (is_near && (!suggestion->best.size || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
